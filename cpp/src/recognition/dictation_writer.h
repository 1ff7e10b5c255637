#pragma once

#include <string>
#include <vector>

#include "recognition/respelling.h"
#include "recognition/token_segment.h"

namespace harken {

// Gives one utterance after another its dictated form. It holds back the mark with which the model
// ends each, since the next may begin with a command for another.
class DictationWriter {
 public:
  struct Written {
    std::vector<TimedToken> ending;  // of the last utterance
    std::vector<TimedToken> tokens;
  };

  // `respelling` must be one for dictation.
  DictationWriter(const Tokenizer& tokenizer, const Respelling& respelling)
      : tokenizer_(tokenizer), respelling_(respelling) {}

  // Either part may be empty.
  Written write(std::vector<TimedToken> tokens, const std::string& language);
  bool holds_mark() const { return !mark_.empty(); }
  std::vector<TimedToken> release_mark();

 private:
  std::vector<TimedToken> after_last_token(const std::string& text);

  const Tokenizer& tokenizer_;
  const Respelling& respelling_;
  std::string written_;  // its end
  std::string mark_;
  TimedToken last_token_;
};

}  // namespace harken
