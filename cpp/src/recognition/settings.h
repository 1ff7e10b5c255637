#pragma once

#include <string>
#include <vector>

#include "model/model.h"
#include "options/options.h"
#include "recognition/respelling.h"
#include "text/term_trie.h"

namespace harken {

// A call's options, checked against its model and turned into that model's tokens.
struct Settings {
  Settings(Model& model, Options options);
  void set_hotwords(Model& model, std::vector<std::string> terms);

  Options options;
  // The languages that the speech may be in. A model that cannot tell them apart has just one,
  // whose code is empty unless the caller gave it.
  std::vector<Language> languages;
  std::shared_ptr<const TermTrie> hotwords;  // null if there are none
  std::vector<int> initial_prompt;
  bool word_times;  // asked for, or needed for speakers
  std::vector<std::string> warnings;
  bool ignores_options = false;  // which the warnings name
  Respelling respelling;
};

[[noreturn]] void refuse_suppressed_token(int token);

// With a space in front, as the models' own text has.
std::vector<int> encode_text(const Tokenizer& tokenizer, const std::string& text);

}  // namespace harken
