#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "audio/log_mel.h"
#include "bundle/fingerprint.h"
#include "bundle/manifest.h"
#include "text/tokenizer.h"

namespace harken {

// What is constant in a compiled model, apart from its weights, which the back end maps.
class Bundle {
 public:
  explicit Bundle(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path silence_file() const { return folder_ / "silence.bin"; }
  const Manifest& manifest() const { return manifest_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

  // Null for a Whisper model.
  const TransducerShape* transducer() const {
    return std::get_if<TransducerShape>(&manifest_.family);
  }

  // These throw for any other model, as when one is given as a draft model, or to train.
  const WhisperDescription& whisper() const {
    if (transducer()) refuse_other_family();
    return std::get<WhisperDescription>(manifest_.family);
  }
  const Architecture& architecture() const { return whisper().architecture; }
  const Vocabulary& vocabulary() const { return whisper().vocabulary; }
  const LogMel& log_mel() const {
    if (!log_mel_) refuse_other_family();
    return *log_mel_;
  }

  const Fingerprint& fingerprint() const {
    std::call_once(fingerprint_read_, [this] { fingerprint_ = read_fingerprint(folder_); });
    return fingerprint_;
  }

 private:
  [[noreturn]] void refuse_other_family() const {
    throw Error(ErrorKind::option,
                "this needs a Whisper model such as small, which " + manifest_.name + " is not");
  }

  std::filesystem::path folder_;
  Manifest manifest_;
  Tokenizer tokenizer_;
  std::optional<LogMel> log_mel_;
  mutable std::once_flag fingerprint_read_;
  mutable Fingerprint fingerprint_;
};

}  // namespace harken
