#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "families/whisper/backend.h"
#include "kernels/linear.h"

namespace harken {

constexpr int kDrafterFormat = 1;

// A recurrent drafter's file, mapped. docs/formats.md describes it.
class DrafterWeights : public DrafterShape {
 public:
  // The first output classes are special. The others stand for tokens.
  enum Class { unknown, start, first_timestamp, new_timestamp, same_timestamp, kSpecialClasses };

  // Checks that the file is intact, and was made for this checkpoint.
  DrafterWeights(const std::filesystem::path& path, const std::string& fingerprint,
                 const Architecture& architecture);

  int class_of(int token) const { return classes_[token]; }
  int token_of(int token_class) const { return tokens_[token_class - kSpecialClasses]; }
  // A class's embedding is its column of the output layer.
  void embed(int token_class, float* embedding) const;

  std::vector<std::string> languages;
  kernels::Linear initial, input_gates, state_gates, mix, project, output;
  // Only if the drafter attends to the audio (`listens`):
  std::span<const float> audio_mean, audio_scale, feature_gain, feature_bias;
  kernels::Linear audio, keys, query;
  std::array<kernels::Linear, 2> convolutions;

 private:
  MappedFile file_;
  std::vector<int> tokens_;
  std::vector<int> classes_;
};

}  // namespace harken
