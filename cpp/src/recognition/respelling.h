#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "dictation/commands.h"
#include "options/options.h"
#include "recognition/token_segment.h"
#include "text/chinese_script.h"
#include "text/written_numbers.h"

namespace harken {

// Rewrites finished text as the caller wants it spelt: with numbers in digits, in a locale's
// script, and with its replacements. The new tokens take the times of the old.
class Respelling {
 public:
  Respelling(const Bundle& bundle, const Options& options, std::vector<std::string>& warnings);

  // Again, after the hotwords have changed.
  void list_replacements(const Options& options);
  // Only for dictation.
  const CommandFinder& commands() const { return *commands_; }

  // This may leave no tokens.
  void apply(std::vector<TimedToken>& tokens, const std::string& language) const;
  // Whether these words are the first of a phrase that is to be replaced.
  bool starts_phrase(std::span<const TimedToken> tokens, const std::string& language) const;

 private:
  std::vector<TextEdit> script_edits(const std::string& text) const;
  std::vector<TextEdit> replacement_edits(std::string_view text) const;
  bool is_word_boundary(char32_t before, std::string_view rest) const;
  bool has_longer_key(const std::u32string& start) const;

  const Tokenizer& tokenizer_;
  bool writes_numbers_;
  std::unique_ptr<CommandFinder> commands_;
  TextConverter to_script_;
  std::map<std::u32string, std::string> replacements_;  // the keys are case-folded
};

}  // namespace harken
