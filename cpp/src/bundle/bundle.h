#pragma once

#include <filesystem>

#include "bundle/manifest.h"
#include "text/tokenizer.h"

namespace harken {

// What is constant in a compiled model, apart from its weights, which the back end maps.
class Bundle {
 public:
  Bundle(const std::filesystem::path& folder, Manifest manifest)
      : folder_(folder),
        manifest_(std::move(manifest)),
        tokenizer_(folder / "tokenizer.bin", manifest_.token_scheme) {}
  virtual ~Bundle() = default;

  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

 private:
  std::filesystem::path folder_;
  Manifest manifest_;
  Tokenizer tokenizer_;
};

}  // namespace harken
