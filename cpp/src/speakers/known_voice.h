#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace harken {

// A person's mean embeddings, of unit length, by which other recordings name them.
struct KnownVoice {
  std::string name;  // which is not saved
  std::string model;
  std::vector<float> embedding;
  std::vector<float> by_telephone;
};

// The saved form, which docs/formats.md describes.
std::string write_voice(const KnownVoice& voice);
KnownVoice read_voice(std::string_view json);

}  // namespace harken
