#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backend/backend.h"
#include "backend/transducer_shape.h"
#include "text/tokenizer.h"

namespace harken {

constexpr int kBundleFormat = 3;  // the newest that can be read

struct Language {
  std::string code;
  int token = 0;  // 0 if the model has none for it
};

// Whisper's tokens. Those of text lie below `end`. The special tokens follow, then the timestamps,
// 20 ms apart, and last any tokens that a fine-tune added.
struct Vocabulary {
  int size = 0;
  int end = 0;
  int start = 0;
  int translate = 0;
  int transcribe = 0;
  int previous = 0;
  int no_speech = 0;
  int no_timestamps = 0;
  int first_timestamp = 0;
  std::vector<Language> languages;  // none if the model knows English only
  std::vector<int> suppressed;
  std::vector<int> suppressed_at_start;
  std::vector<int> added_non_text;  // added languages and unused ids, which are never written

  int first_added() const { return std::min(first_timestamp + kWindowFrames + 1, size); }
  bool is_text(int token) const { return token < end || (token >= first_added() && token < size); }
  bool is_timestamp(int token) const { return token >= first_timestamp && token < first_added(); }
};

struct WhisperDescription {
  Architecture architecture;
  Vocabulary vocabulary;
  PaddingKind padding = PaddingKind::whole;
  SamplePlan sample_plan;  // empty unless the padding is a sample
  // The bundle's silence cache passed a check on English alone, by too little to be used.
  bool has_unfit_cache = false;
};

struct Manifest {
  std::string name;
  // Those that the model can transcribe. Empty if its checkpoint does not say.
  std::vector<Language> languages;
  bool translates = false;
  // Defaults from a fine-tune's generation config, which the caller's options override.
  std::optional<std::string> default_language;
  bool translates_by_default = false;
  TokenScheme token_scheme = TokenScheme::byte_level;
  RowSizes row_sizes;
  std::variant<WhisperDescription, TransducerShape> family;
};

// Checks every value that later code relies on, and that the bundle's files have the right sizes.
Manifest read_manifest(const std::filesystem::path& bundle);

}  // namespace harken
