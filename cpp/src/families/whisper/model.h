#pragma once

#include "families/whisper/bundle.h"
#include "families/whisper/drafters/weights.h"
#include "model/model.h"

namespace harken {

class WhisperModel final : public Model {
 public:
  WhisperModel(const std::filesystem::path& folder, Manifest manifest, LoadSettings settings);

  // Throws for a model of another family.
  static WhisperModel& of(Model& model);

  std::unique_ptr<Recognizer> open_recognizer(Options options) override;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it is the same object
  const WhisperBundle& bundle() const { return static_cast<const WhisperBundle&>(Model::bundle()); }

  // This model's drafter files, in order of preference: trained, in the bundle, and shipped.
  std::vector<std::filesystem::path> own_drafters();

  // Each of these is opened once, and lives as long as the model.
  const DrafterWeights& drafter(const std::filesystem::path& file);
  Engine& draft_model(const std::filesystem::path& bundle);

 private:
  std::map<std::filesystem::path, DrafterWeights> drafters_;
  std::map<std::filesystem::path, std::shared_ptr<Model>> draft_models_;
};

}  // namespace harken
