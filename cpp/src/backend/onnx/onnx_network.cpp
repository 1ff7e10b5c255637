#include "backend/onnx/onnx_network.h"

#include "backend/cpu/dense_block.h"
#include "backend/cpu/graph.h"
#include "base/error.h"

namespace harken {
namespace onnx {
namespace {

Tensor copy_of(OrtValue* value) {
  const auto info = create<ShapeInfo>(api().GetTensorTypeAndShape, value);
  if (get<int>(api().GetTensorElementType, info.get()) != kFloat) {
    throw Error(ErrorKind::model, "the network's outputs must be 32-bit floats");
  }
  const auto* data = static_cast<const float*>(get<void*>(api().GetTensorMutableData, value));
  const auto count = get<size_t>(api().GetTensorShapeElementCount, info.get());
  return {shape_of(info.get()), {data, data + count}};
}

OrtCustomOpDomain* network_operators() {
  static OrtCustomOpDomain* const kDomain = make_domain({dense_block_operators()});
  return kDomain;
}

class OnnxNetwork final : public Network {
 public:
  OnnxNetwork(const std::filesystem::path& file, int threads)
      : graph_(file, threads, network_operators()), threads_(threads) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) override {
    std::vector<Owned<OrtValue>> owned;
    std::vector<const OrtValue*> views;
    for (const Tensor& input : inputs) {
      views.push_back(owned.emplace_back(view(input.values.data(), input.shape)).get());
    }
    std::vector<OrtValue*> values(graph_.session().output_count());
    const YieldPoint never = [] {};
    Pass pass(threads_, never);
    graph_.run(pass, views, values);
    for (OrtValue* value : values) owned.emplace_back(value);

    std::vector<Tensor> outputs;
    outputs.reserve(values.size());
    for (OrtValue* value : values) outputs.push_back(copy_of(value));
    return outputs;
  }

  std::vector<int64_t> input_shape(size_t index) const override {
    return graph_.session().input_shape(index);
  }

  std::string metadata(const std::string& key) const override {
    return graph_.session().metadata(key);
  }

  void start_trace(const std::filesystem::path& folder, const std::string& label) override {
    graph_.start_trace(folder, label);
  }
  void finish_trace(Profiler& profiler) override { graph_.finish_trace(profiler); }

 private:
  Graph graph_;
  int threads_;
};

}  // namespace
}  // namespace onnx

std::unique_ptr<Network> open_network(const std::filesystem::path& file, int threads) {
  return std::make_unique<onnx::OnnxNetwork>(file, threads);
}

}  // namespace harken
