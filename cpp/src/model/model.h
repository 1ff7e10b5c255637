#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "backend/network.h"
#include "base/files.h"
#include "engine/engine.h"
#include "engine/preemption.h"
#include "model/device.h"
#include "options/options.h"
#include "text/term_trie.h"

namespace harken {

class Model;
class Recognizer;
struct Segment;

struct LoadSettings {
  int threads = 1;
  Device device;
  // Their files are named FINGERPRINT.drafter or FINGERPRINT.LANGUAGES.drafter.
  std::filesystem::path shipped_drafters;
  std::filesystem::path trained_drafters;
  // For a bundle of Parakeet that has no languages.bin of its own.
  std::filesystem::path shipped_languages;
  // May wrap the device's back end in another.
  std::function<std::unique_ptr<Backend>(std::unique_ptr<Backend>)> adapt;
  // Opens a draft or hypothesis model, on the CPU. `open_model` sets it.
  std::function<std::shared_ptr<Model>(const std::filesystem::path&)> open_other;
};

// Owns a loaded model's parts: its bundle, its engine, and the small networks that go with it.
// Each family derives its own. Threads may share it.
class Model {
 public:
  virtual ~Model() = default;

  // The model must outlive it.
  virtual std::unique_ptr<Recognizer> open_recognizer(Options options) = 0;
  virtual std::unique_ptr<Recognizer> open_aligner(Options options);

  // The vocabulary of a segment that this model gave.
  virtual const Tokenizer& tokenizer_of(const Segment& /*segment*/) { return bundle_->tokenizer(); }

  const Bundle& bundle() const { return *bundle_; }
  Engine& engine() { return *engine_; }
  Network& voice_activity() { return *voice_activity_; }

  // The `role` is embedding or segmentation. It is opened once, and lives as long as the model.
  Network& speaker_network(const std::filesystem::path& file, const std::string& role);

  // Of all its calls, and of the other models and networks that they use. One at a time.
  void start_profile(bool operators);
  Profile stop_profile();

  // Its stages show in this model's profile. It must not be used once this model is gone.
  std::shared_ptr<Model> hypothesis_model(const std::filesystem::path& bundle);
  // Pauses this model while a hypothesis model works.
  Preemption& preemption() { return preemption_; }

  // Null for no terms. The last one is kept, since callers give the same list again and again.
  std::shared_ptr<const TermTrie> term_trie(const TermList& terms);

  // The language of the last dictated utterance, from which the next stream starts. May be empty.
  std::string dictated_language();
  void set_dictated_language(std::string code);

 protected:
  using OpenBackend = std::unique_ptr<Backend> (*)(const Bundle&, const LoadSettings&, Profiler&);

  // Without `voice_activity`, it opens the bundle's.
  Model(std::unique_ptr<const Bundle> bundle, LoadSettings settings, OpenBackend open_backend,
        std::unique_ptr<Network> voice_activity = nullptr);

  // For a model without networks of its own, which runs on those of `host`.
  Model(std::unique_ptr<const Bundle> bundle, LoadSettings settings,
        const std::shared_ptr<Model>& host);

  // Includes another model in its profiles. Call it with `extras_mutex_` held.
  void adopt(const std::shared_ptr<Model>& other, const std::string& prefix);

  const LoadSettings settings_;
  std::mutex extras_mutex_;  // for all that is opened when first needed

 private:
  std::unique_ptr<Network> open_profiled(const std::filesystem::path& file, const char* stage);
  void start_trace(const std::filesystem::path& folder);
  void finish_trace();

  std::unique_ptr<const Bundle> bundle_;
  std::shared_ptr<Engine> engine_;
  std::shared_ptr<Network> voice_activity_;
  Preemption preemption_;
  std::map<std::filesystem::path, std::shared_ptr<Model>> hypothesis_models_;
  std::map<std::pair<std::string, std::filesystem::path>, std::unique_ptr<Network>>
      speaker_networks_;
  std::vector<std::shared_ptr<Model>> adopted_;
  std::recursive_mutex profile_mutex_;  // for starting and stopping one
  std::optional<TemporaryFolder> operator_folder_;
  std::filesystem::path trace_folder_;  // empty unless operators are being traced
  std::string dictated_language_;
  TermList terms_;
  std::shared_ptr<const TermTrie> term_trie_;
};

// A family's entry in the registry.
struct Family {
  std::string name;  // as manifests give it
  ReadFamily read;
  std::function<std::unique_ptr<Model>(const std::filesystem::path&, Manifest, LoadSettings)> open;
};

template <class OwnModel>
Family family_of(std::string name, ReadFamily read) {
  return {std::move(name), std::move(read), [](auto&&... arguments) {
            return std::make_unique<OwnModel>(std::forward<decltype(arguments)>(arguments)...);
          }};
}

}  // namespace harken
