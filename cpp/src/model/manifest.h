#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backend/backend.h"

namespace harken {

constexpr int kBundleFormat = 2;  // the newest that can be read

struct Language {
  std::string code;
  int token = 0;
};

// Text tokens lie below `end`, and timestamps from `first_timestamp` up, 20 ms apart.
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

  bool is_text(int token) const { return token < end; }
  bool is_timestamp(int token) const { return token >= first_timestamp; }
};

struct Manifest {
  std::string name;
  Architecture architecture;
  Vocabulary vocabulary;
  bool translates = false;
  bool silence_cache = false;
};

// Checks every value that later code relies on, and that the bundle's files are whole.
Manifest read_manifest(const std::filesystem::path& bundle);

}  // namespace harken
