#pragma once

#include <string>
#include <vector>

#include "families/whisper/drafting.h"
#include "families/whisper/prompt.h"
#include "model/model.h"
#include "options/options.h"
#include "text/term_trie.h"
#include "transcript/respelling.h"

namespace harken {

// A call's options, checked against its model and turned into that model's tokens.
struct Settings {
  Settings(Model& model, Options options);

  Options options;
  std::vector<int> suppressed;
  // The languages that the speech may be in. An English-only model has "en", without a token.
  std::vector<Language> languages;
  std::shared_ptr<const TermTrie> hotwords;  // null if there are none
  std::vector<int> initial_prompt;
  bool word_times;  // asked for, or needed for speakers
  std::vector<std::string> warnings;
  Drafting drafting;
  Respelling respelling;

  EncodeOptions encoding() const { return {.keep_states = drafting.needs_states()}; }
  // `context` is the text before the audio.
  PromptParts prompt_parts(const Language& language, std::span<const int> context,
                           bool timestamps) const;
};

}  // namespace harken
