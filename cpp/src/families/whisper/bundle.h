#pragma once

#include <algorithm>
#include <mutex>

#include "audio/log_mel.h"
#include "bundle/bundle.h"
#include "bundle/fingerprint.h"
#include "engine/engine.h"
#include "families/whisper/backend.h"

namespace harken {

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

void read_whisper(const nlohmann::json& json, Manifest& manifest);

class WhisperBundle final : public Bundle {
 public:
  WhisperBundle(const std::filesystem::path& folder, Manifest manifest);

  std::filesystem::path silence_file() const { return folder() / "silence.bin"; }
  const Architecture& architecture() const { return description_.architecture; }
  const Vocabulary& vocabulary() const { return description_.vocabulary; }
  PaddingKind padding() const { return description_.padding; }
  const SamplePlan& sample_plan() const { return description_.sample_plan; }
  const LogMel& log_mel() const { return log_mel_; }
  const Fingerprint& fingerprint() const;

 private:
  LogMel::Filler filler() const;

  WhisperDescription description_;
  mutable std::once_flag fingerprint_read_;
  mutable Fingerprint fingerprint_;
  LogMel log_mel_;
};

// Throws for another family's engine, as when that is given as a draft model, or to train.
const WhisperBundle& whisper_bundle(const Engine& engine);

}  // namespace harken
