#include "model/model.h"

#include <algorithm>

#include "backend/onnx/onnx_network.h"
#include "base/error.h"
#include "recognition/recognizer.h"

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
  void start_trace(const std::filesystem::path& folder, const std::string& label) override {
    network_->start_trace(folder, label);
  }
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

Network& Model::speaker_network(const std::filesystem::path& file, const std::string& role) {
  const std::scoped_lock lock(extras_mutex_);
  std::unique_ptr<Network>& network = speaker_networks_[{role, file}];
  if (network) return *network;
  network = open_profiled(file, "speakers");
  if (!trace_folder_.empty()) network->start_trace(trace_folder_, role);
  return *network;
}

void Model::adopt(const std::shared_ptr<Model>& other, const std::string& prefix) {
  other->engine().profiler().forward_to(engine_->profiler(), prefix);
  adopted_.push_back(other);
  if (!trace_folder_.empty()) other->start_trace(trace_folder_);
}

// NOLINTBEGIN(misc-no-recursion): an adopted model adopts at most its own members
void Model::start_trace(const std::filesystem::path& folder) {
  const std::scoped_lock lock(extras_mutex_);
  trace_folder_ = folder;
  engine_->backend().start_operator_trace(folder);
  voice_activity_->start_trace(folder, "voice_activity");
  for (const auto& [key, network] : speaker_networks_) {
    if (network) network->start_trace(folder, key.first);
  }
  for (const auto& other : adopted_) other->start_trace(folder);
}

void Model::finish_trace() {
  const std::scoped_lock lock(extras_mutex_);
  trace_folder_.clear();
  engine_->backend().finish_operator_trace();
  voice_activity_->finish_trace(engine_->profiler());
  for (const auto& [key, network] : speaker_networks_) {
    if (network) network->finish_trace(engine_->profiler());
  }
  for (const auto& other : adopted_) other->finish_trace();
}
// NOLINTEND(misc-no-recursion)

void Model::start_profile(bool operators) {
  engine_->check_process();
  const std::scoped_lock lock(profile_mutex_);
  engine_->profiler().start();
  if (!operators) return;
  try {
    operator_folder_.emplace();
    start_trace(operator_folder_->path());
  } catch (const std::exception&) {
    stop_profile();
    throw;
  }
}

Profile Model::stop_profile() {
  const std::scoped_lock lock(profile_mutex_);
  if (!engine_->profiler().on()) throw Error(ErrorKind::option, "this model is not being profiled");
  std::exception_ptr failure;
  // A graph whose events cannot be read is no longer traced, so each try gets further.
  while (operator_folder_) {
    try {
      finish_trace();
      operator_folder_.reset();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
  Profile profile = engine_->profiler().stop();
  if (failure) std::rethrow_exception(failure);
  profile.threads = settings_.threads;
  profile.is_on_device = !settings_.device.target.empty();
  std::ranges::stable_sort(profile.spans, {}, &Profile::Span::start);
  std::ranges::stable_sort(profile.operators, {},
                           [](const Profile::Operator& run) { return run.span.start; });
  return profile;
}

std::unique_ptr<Recognizer> Model::open_aligner(Options options) {
  return open_recognizer(std::move(options));
}

std::shared_ptr<Model> Model::hypothesis_model(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = hypothesis_models_[bundle];
  if (!model) {
    model = settings_.open_other(bundle);
    adopt(model, "hypothesis_");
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
