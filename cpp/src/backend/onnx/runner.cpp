#include "backend/onnx/runner.h"

#include <functional>
#include <map>
#include <numeric>

#include "base/error.h"

namespace harken::onnx {
namespace {

// A run's inputs and outputs, by name.
class Arguments {
 public:
  explicit Arguments(const device::Run& run) {
    for (const device::Input& input : run.inputs) {
      const auto wrap = [&](const auto* values) { return view(values, input.shape); };
      add_input(input.name, std::visit(wrap, input.values));
    }
    for (const device::Output& output : run.outputs) {
      add_output(output.name, view(output.values, output.shape));
    }
  }

  void add_input(const char* name, Owned<OrtValue> value) {
    input_names_.push_back(name);
    inputs_.push_back(owned_.emplace_back(std::move(value)).get());
  }

  void add_output(const char* name, Owned<OrtValue> value) {
    output_names_.push_back(name);
    outputs_.push_back(owned_.emplace_back(std::move(value)).get());
  }

  void run(const Session& session) {
    check(api().Run(session.handle(), nullptr, input_names_.data(), inputs_.data(), inputs_.size(),
                    output_names_.data(), outputs_.size(), outputs_.data()));
  }

 private:
  std::vector<Owned<OrtValue>> owned_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  std::vector<const OrtValue*> inputs_;
  std::vector<OrtValue*> outputs_;
};

// The decoder's input "cache.X" is the output "new.X" of the keys, and of the decoder if a step
// changes it. Both are given the same memory, so nothing is copied.
struct Cache {
  std::string input;
  std::string output;
  std::vector<int64_t> shape;  // lanes first
  bool changes = false;
};

struct CacheTensors final : device::Caches {
  std::vector<Owned<OrtValue>> tensors;
};

class StockRunner final : public device::Runner {
 public:
  StockRunner(const std::filesystem::path& folder, const Provider& provider, int threads)
      : memory_(memory_of(provider)) {
    // Other providers would leave ONNX Runtime's own attention to the CPU.
    const bool fuses = (provider.name == kCudaProvider || provider.name == kCpuProvider) &&
                       exists(folder / "encoder-fused.onnx");
    for (const std::string program : {"encoder", "keys", "decoder"}) {
      const char* suffix = fuses && program == "encoder" ? "-fused.onnx" : ".onnx";
      sessions_[program] = open_session(folder / (program + suffix), provider, threads);
    }
    const Session& decoder = *sessions_["decoder"];
    allocator_ = create<OrtAllocator>(api().CreateAllocator, decoder.handle(), memory_.get());
    for (size_t i = 0; i < decoder.input_names().size(); ++i) {
      const std::string input = decoder.input_names()[i];
      if (!input.starts_with("cache.")) continue;
      Cache cache{input, "new" + input.substr(input.find('.')), decoder.input_shape(i)};
      for (const char* output : decoder.output_names()) cache.changes |= cache.output == output;
      caches_.push_back(std::move(cache));
    }
  }

  std::unique_ptr<device::Caches> new_caches(int lanes) override {
    auto caches = std::make_unique<CacheTensors>();
    for (Cache cache : caches_) {
      cache.shape.at(0) = lanes;
      caches->tensors.push_back(create<OrtValue>(api().CreateTensorAsOrtValue, allocator_.get(),
                                                 cache.shape.data(), cache.shape.size(), kFloat16));
    }
    return caches;
  }

  void run(const device::Run& run) override {
    Arguments arguments(run);
    const bool steps = run.program == "decoder";
    for (size_t i = 0; run.caches && i < caches_.size(); ++i) {
      const Cache& cache = caches_[i];
      if (steps) arguments.add_input(cache.input.c_str(), lanes_of(run, i));
      if (!steps || cache.changes) arguments.add_output(cache.output.c_str(), lanes_of(run, i));
    }
    arguments.run(*sessions_.at(run.program));
  }

 private:
  Owned<OrtValue> lanes_of(const device::Run& run, size_t cache) const {
    std::vector<int64_t> shape = caches_[cache].shape;
    shape[0] = run.lanes;
    const int64_t lane_bytes =
        2 * std::reduce(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies());
    OrtValue* whole = static_cast<CacheTensors*>(run.caches)->tensors[cache].get();
    auto* start = static_cast<std::byte*>(get<void*>(api().GetTensorMutableData, whole));
    return create<OrtValue>(api().CreateTensorWithDataAsOrtValue, memory_.get(),
                            start + run.first_lane * lane_bytes, run.lanes * lane_bytes,
                            shape.data(), shape.size(), kFloat16);
  }

  std::map<std::string, std::unique_ptr<Session>> sessions_;
  Owned<OrtMemoryInfo> memory_;
  Owned<OrtAllocator> allocator_;
  std::vector<Cache> caches_;
};

class EncoderRunner final : public device::Runner {
 public:
  EncoderRunner(const std::filesystem::path& folder, Provider provider, int threads)
      : graph_(folder / "encoder.onnx"), provider_(std::move(provider)), threads_(threads) {}

  std::unique_ptr<device::Caches> new_caches(int /*lanes*/) override {
    throw Error(ErrorKind::runtime, provider_.name + " runs the encoder only");
  }

  void run(const device::Run& run) override {
    const auto mel_frames = static_cast<int>(run.inputs.at(0).shape.back());
    std::unique_ptr<Session>& session = sessions_[mel_frames];
    if (!session) session = open_session(graph_, provider_, threads_, mel_frames);
    Arguments(run).run(*session);
  }

 private:
  std::filesystem::path graph_;
  Provider provider_;
  int threads_;
  std::map<int, std::unique_ptr<Session>> sessions_;
};

}  // namespace

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& folder,
                                            const Provider& provider, int threads) {
  return std::make_unique<StockRunner>(folder, provider, threads);
}

std::unique_ptr<device::Runner> open_encoder_runner(const std::filesystem::path& folder,
                                                    const Provider& provider, int threads) {
  return std::make_unique<EncoderRunner>(folder, provider, threads);
}

}  // namespace harken::onnx
