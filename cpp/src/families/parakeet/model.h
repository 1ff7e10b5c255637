#pragma once

#include "model/model.h"
#include "text/language_identifier.h"

namespace harken {

void read_parakeet(const nlohmann::json& json, Manifest& manifest);

class ParakeetModel final : public Model {
 public:
  ParakeetModel(const std::filesystem::path& folder, Manifest manifest, LoadSettings settings);

  std::unique_ptr<Recognizer> open_recognizer(Options options) override;

 private:
  ParakeetModel(std::unique_ptr<const LanguageIdentifier> identifier,
                const std::filesystem::path& folder, Manifest& manifest, LoadSettings& settings);

  std::unique_ptr<const LanguageIdentifier> identifier_;  // may be null
};

}  // namespace harken
