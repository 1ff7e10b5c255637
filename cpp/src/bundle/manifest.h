#pragma once

#include <any>
#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "text/tokenizer.h"

namespace harken {

constexpr int kBundleFormat = 4;  // the newest that can be read

struct Language {
  std::string code;
  int token = 0;  // 0 if the model has none for it
};

struct Manifest {
  std::string name;
  std::string family;
  std::string precision;
  // Those that the model can transcribe. Empty if its checkpoint does not say.
  std::vector<Language> languages;
  bool translates = false;
  bool forces_text = false;  // it can score a given text, and not only write its own
  bool detects_language = false;
  bool spells_out_symbols = false;  // it writes numbers as words, and has no ampersand
  // Defaults from a fine-tune's generation config, which the caller's options override.
  std::optional<std::string> default_language;
  bool translates_by_default = false;
  TokenScheme token_scheme = TokenScheme::byte_level;
  RowSizes row_sizes;
  std::any details;  // what only its family reads
};

// Adds what the manifest's family says, and checks every value that it relies on. It may throw any
// exception for a damaged one.
using ReadFamily = std::function<void(const nlohmann::json& json, Manifest& manifest)>;

// Also checks that the bundle's files have the right sizes.
Manifest read_manifest(const std::filesystem::path& bundle, const ReadFamily& read_family);

// Whole numbers in a manifest. They throw for any other value.
int bounded(const nlohmann::json& value, int low, int high, const std::string& name);
int field(const nlohmann::json& object, const char* name, int low, int high);

}  // namespace harken
