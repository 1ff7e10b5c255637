#pragma once

#include "model/model.h"

namespace harken {

void read_parakeet(const nlohmann::json& json, Manifest& manifest);

class ParakeetModel final : public Model {
 public:
  ParakeetModel(const std::filesystem::path& folder, Manifest manifest, LoadSettings settings);

  std::unique_ptr<const Recognizer> open_recognizer(Options options) override;
};

}  // namespace harken
