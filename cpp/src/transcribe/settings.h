#pragma once

#include <string>
#include <vector>

#include "decode/rules.h"
#include "model/model.h"
#include "transcribe/drafting.h"
#include "transcribe/options.h"

namespace harken {

// A call's options, checked against its model and turned into that model's tokens.
struct Settings {
  Settings(Model& model, Options options);

  Options options;
  LogitRules rules;
  // The languages that the speech may be in. An English-only model has "en", without a token.
  std::vector<Language> languages;
  std::vector<int> hotwords;
  std::vector<int> initial_prompt;
  bool word_times;  // asked for, or needed for speakers
  std::vector<std::string> warnings;
  Drafting drafting;
  bool examples = false;  // whether windows are kept for training

  EncodeOptions encoding() const { return {.keep_states = examples || drafting.needs_states()}; }
  // `context` is the text before the audio.
  PromptParts prompt_parts(const Language& language, std::span<const int> context,
                           bool timestamps) const;
};

}  // namespace harken
