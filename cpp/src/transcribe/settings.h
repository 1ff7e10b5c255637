#pragma once

#include <string>
#include <vector>

#include "decode/rules.h"
#include "model/model.h"
#include "transcribe/options.h"

namespace harken {

// A call's options, checked against its model and turned into that model's tokens.
struct Settings {
  Settings(const Model& model, Options options);

  Options options;
  LogitRules rules;
  // The languages that the speech may be in. An English-only model has "en", without a token.
  std::vector<Language> languages;
  std::vector<int> hotwords;
  std::vector<int> initial_prompt;
  bool word_times;  // asked for, or needed for speakers
  std::vector<std::string> warnings;
};

}  // namespace harken
