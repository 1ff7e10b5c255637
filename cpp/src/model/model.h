#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "backend/network.h"
#include "bundle/drafter_weights.h"
#include "engine/engine.h"
#include "engine/right_of_way.h"
#include "model/device.h"
#include "text/term_trie.h"

namespace harken {

// Owns a loaded model's parts: its bundle, its engine, and the small networks and drafters that go
// with it. Threads may share it. Code that needs only one part is given that part.
class Model {
 public:
  using BackendAdapter = std::function<std::unique_ptr<Backend>(std::unique_ptr<Backend>)>;

  // `adapt` may wrap the device's back end in another. Draft models and the small networks stay on
  // the CPU.
  static std::shared_ptr<Model> open(const std::filesystem::path& bundle, int threads,
                                     const BackendAdapter& adapt = {}, const Device& device = {});

  const Bundle& bundle() const { return bundle_; }
  Engine& engine() { return engine_; }
  Network& voice_activity() { return *voice_activity_; }
  // An embedding or segmentation model. It is opened once, and lives as long as the model.
  Network& speaker_network(const std::filesystem::path& file);

  // Their files are named FINGERPRINT.drafter or FINGERPRINT.LANGUAGES.drafter.
  void set_drafter_folders(std::filesystem::path shipped, std::filesystem::path trained = {}) {
    drafter_folder_ = std::move(shipped);
    trained_folder_ = std::move(trained);
  }
  // This model's drafter files, in order of preference: trained, in the bundle, and shipped.
  std::vector<std::filesystem::path> own_drafters() const;
  // Each of these is opened once, and lives as long as the model.
  const DrafterWeights& drafter(const std::filesystem::path& file);
  Engine& draft_model(const std::filesystem::path& bundle);
  // Its stages show in this model's profile. It must not be used once this model is gone.
  std::shared_ptr<Model> hypothesis_model(const std::filesystem::path& bundle);
  // Hypothesis models have it over this one.
  RightOfWay& right_of_way() { return right_of_way_; }
  // Null for no terms. The last one is kept, since callers give the same list again and again.
  std::shared_ptr<const TermTrie> term_trie(const std::vector<std::string>& terms);

 private:
  Model(const std::filesystem::path& bundle, int threads, const BackendAdapter& adapt,
        const Device& device);
  std::unique_ptr<Network> open_profiled(const std::filesystem::path& file, const char* stage);

  int threads_;
  Bundle bundle_;
  Engine engine_;
  std::unique_ptr<Network> voice_activity_;
  std::filesystem::path drafter_folder_;
  std::filesystem::path trained_folder_;
  RightOfWay right_of_way_;
  std::mutex extras_mutex_;
  std::map<std::filesystem::path, DrafterWeights> drafters_;
  std::map<std::filesystem::path, std::shared_ptr<Model>> draft_models_;
  std::map<std::filesystem::path, std::shared_ptr<Model>> hypothesis_models_;
  std::map<std::filesystem::path, std::unique_ptr<Network>> speaker_networks_;
  std::vector<std::string> terms_;
  std::shared_ptr<const TermTrie> term_trie_;
};

}  // namespace harken
