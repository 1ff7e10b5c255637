#pragma once

#include <filesystem>
#include <mutex>

#include "audio/log_mel.h"
#include "bundle/fingerprint.h"
#include "bundle/manifest.h"
#include "text/tokenizer.h"

namespace harken {

// What is constant in a compiled model, apart from its weights, which the back end maps.
class Bundle {
 public:
  explicit Bundle(const std::filesystem::path& folder)
      : folder_(folder),
        manifest_(read_manifest(folder)),
        tokenizer_(folder / "tokenizer.bin"),
        log_mel_(architecture().mel_bands) {}

  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Architecture& architecture() const { return manifest_.architecture; }
  const Vocabulary& vocabulary() const { return manifest_.vocabulary; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const LogMel& log_mel() const { return log_mel_; }

  const Fingerprint& fingerprint() const {
    std::call_once(fingerprint_read_, [this] { fingerprint_ = read_fingerprint(folder_); });
    return fingerprint_;
  }

 private:
  std::filesystem::path folder_;
  Manifest manifest_;
  Tokenizer tokenizer_;
  LogMel log_mel_;
  mutable std::once_flag fingerprint_read_;
  mutable Fingerprint fingerprint_;
};

}  // namespace harken
