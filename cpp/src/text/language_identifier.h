#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace harken {

// Tells a text's language by naive Bayes over its byte n-grams.
// third_party/models/languages.py describes the file.
class LanguageIdentifier {
 public:
  explicit LanguageIdentifier(const std::filesystem::path& file);

  bool knows(std::string_view code) const { return column_of(code) < lines_.size(); }
  // Of the text being in each of these languages, which it must know, and not in another of them.
  std::vector<float> probabilities(std::string_view text,
                                   std::span<const std::string_view> codes) const;
  // Whether the text has a number from 20 upwards in words. Never for English.
  bool spells_out_number(std::string_view text, std::string_view code) const;

 private:
  size_t column_of(std::string_view code) const;

  MappedFile file_;
  std::span<const uint64_t> ngrams_;
  std::span<const uint8_t> costs_;       // for each n-gram, in each language
  std::vector<std::string_view> lines_;  // each language's code and number words
};

}  // namespace harken
