#include "model/model.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "backend/onnx/onnx_network.h"
#include "kernels/kernels.h"

namespace harken {
namespace {

class ProfiledNetwork final : public Network {
 public:
  ProfiledNetwork(std::unique_ptr<Network> network, Profiler& profiler, const char* stage)
      : network_(std::move(network)), profiler_(profiler), stage_(stage) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) override {
    const Stage stage(profiler_, stage_);
    return network_->run(inputs);
  }
  std::vector<int64_t> input_shape(size_t index) const override {
    return network_->input_shape(index);
  }
  std::string metadata(const std::string& key) const override { return network_->metadata(key); }

 private:
  std::unique_ptr<Network> network_;
  Profiler& profiler_;
  const char* stage_;
};

// Those named FINGERPRINT.LANGUAGES.drafter, with the fewest languages first, and then the shipped
// one, which has no languages in its name.
std::vector<std::filesystem::path> drafters_in(const std::filesystem::path& folder,
                                               const std::string& fingerprint) {
  std::vector<std::filesystem::path> files;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::filesystem::path& file = entry->path();
    if (file.extension() == ".drafter" && file.stem().stem() == fingerprint) files.push_back(file);
  }
  std::ranges::sort(files, {}, [](const std::filesystem::path& file) {
    const size_t length = file.stem().extension().native().size();
    return std::tuple(length == 0, length, file);
  });
  return files;
}

}  // namespace

std::shared_ptr<Model> Model::open(const std::filesystem::path& bundle, int threads,
                                   const BackendAdapter& adapt, const Device& device) {
  kernels::best();  // throws now if HARKEN_KERNELS is invalid
  // A forked child leaks the model: destroying it would wait for threads that only the parent has.
  const auto destroy = [](Model* model) {
    if (model->engine_.is_in_own_process()) delete model;
  };
  return {new Model(bundle, threads, adapt, device), destroy};
}

Model::Model(const std::filesystem::path& bundle, int threads, const BackendAdapter& adapt,
             const Device& device)
    : threads_(threads),
      bundle_(bundle),
      engine_(bundle_,
              [&](Profiler& profiler) {
                auto backend = open_backend(device, bundle_, threads, profiler);
                return adapt ? adapt(std::move(backend)) : std::move(backend);
              }),
      voice_activity_(open_profiled(bundle / "vad.onnx", "voice_activity")) {}

std::unique_ptr<Network> Model::open_profiled(const std::filesystem::path& file,
                                              const char* stage) {
  return std::make_unique<ProfiledNetwork>(open_network(file, threads_), engine_.profiler(), stage);
}

Network& Model::speaker_network(const std::filesystem::path& file) {
  const std::scoped_lock lock(extras_mutex_);
  std::unique_ptr<Network>& network = speaker_networks_[file];
  if (!network) network = open_profiled(file, "speakers");
  return *network;
}

std::vector<std::filesystem::path> Model::own_drafters() const {
  std::vector<std::filesystem::path> files;
  std::error_code failure;
  if (!trained_folder_.empty()) {
    files = drafters_in(trained_folder_, bundle_.fingerprint().whole);
  }
  if (auto file = bundle_.folder() / "trained.drafter"; std::filesystem::exists(file, failure)) {
    files.push_back(std::move(file));
  }
  if (!drafter_folder_.empty()) {
    std::ranges::move(drafters_in(drafter_folder_, bundle_.fingerprint().whole),
                      std::back_inserter(files));
  }
  return files;
}

const DrafterWeights& Model::drafter(const std::filesystem::path& file) {
  const std::string& checkpoint = bundle_.fingerprint().whole;
  const std::scoped_lock lock(extras_mutex_);
  return drafters_.try_emplace(file, file, checkpoint, bundle_.architecture()).first->second;
}

Engine& Model::draft_model(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = draft_models_[bundle];
  if (!model) model = open(bundle, threads_);
  return model->engine();
}

std::shared_ptr<Model> Model::hypothesis_model(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = hypothesis_models_[bundle];
  if (!model) {
    model = open(bundle, threads_);
    model->set_drafter_folders(drafter_folder_, trained_folder_);
    model->engine().profiler().forward_to(engine_.profiler(), "hypothesis_");
  }
  return model;
}

std::shared_ptr<const TermTrie> Model::term_trie(const std::vector<std::string>& terms) {
  if (terms.empty()) return nullptr;
  const std::scoped_lock lock(extras_mutex_);
  if (terms != terms_) {
    term_trie_ = std::make_shared<TermTrie>(bundle_.tokenizer(), terms);
    terms_ = terms;
  }
  return term_trie_;
}

}  // namespace harken
