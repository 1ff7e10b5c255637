#include "model/model.h"

#include "backend/onnx/onnx_network.h"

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
  void start_trace(const std::filesystem::path& folder) override { network_->start_trace(folder); }
  void finish_trace(Profiler& profiler) override { network_->finish_trace(profiler); }

 private:
  std::unique_ptr<Network> network_;
  Profiler& profiler_;
  const char* stage_;
};

}  // namespace

Model::Model(std::unique_ptr<const Bundle> bundle, LoadSettings settings, OpenBackend open_backend,
             std::unique_ptr<Network> voice_activity)
    : settings_(std::move(settings)),
      bundle_(std::move(bundle)),
      engine_(std::make_shared<Engine>(
          *bundle_,
          [&](Profiler& profiler) {
            std::unique_ptr<Backend> backend = open_backend(*bundle_, settings_, profiler);
            return settings_.adapt ? settings_.adapt(std::move(backend)) : std::move(backend);
          })),
      voice_activity_(voice_activity
                          ? std::move(voice_activity)
                          : open_profiled(bundle_->folder() / "vad.onnx", "voice_activity")) {}

Model::Model(std::unique_ptr<const Bundle> bundle, LoadSettings settings,
             const std::shared_ptr<Model>& host)
    : settings_(std::move(settings)),
      bundle_(std::move(bundle)),
      engine_(host, &host->engine()),
      voice_activity_(host, &host->voice_activity()) {}

std::unique_ptr<Network> Model::open_profiled(const std::filesystem::path& file,
                                              const char* stage) {
  return std::make_unique<ProfiledNetwork>(open_network(file, settings_.threads),
                                           engine_->profiler(), stage);
}

Network& Model::speaker_network(const std::filesystem::path& file) {
  const std::scoped_lock lock(extras_mutex_);
  std::unique_ptr<Network>& network = speaker_networks_[file];
  if (!network) network = open_profiled(file, "speakers");
  return *network;
}

std::shared_ptr<Model> Model::hypothesis_model(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = hypothesis_models_[bundle];
  if (!model) {
    model = settings_.open_other(bundle);
    model->engine().profiler().forward_to(engine_->profiler(), "hypothesis_");
  }
  return model;
}

std::string Model::dictated_language() {
  const std::scoped_lock lock(extras_mutex_);
  return dictated_language_;
}

void Model::set_dictated_language(std::string code) {
  const std::scoped_lock lock(extras_mutex_);
  dictated_language_ = std::move(code);
}

std::shared_ptr<const TermTrie> Model::term_trie(const TermList& terms) {
  if (terms == TermList()) return nullptr;
  const std::scoped_lock lock(extras_mutex_);
  if (terms != terms_) {
    term_trie_ = std::make_shared<TermTrie>(bundle_->tokenizer(), terms);
    terms_ = terms;
  }
  return term_trie_;
}

}  // namespace harken
