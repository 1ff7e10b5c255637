#pragma once

#include <optional>
#include <span>
#include <vector>

#include "recognition/dictation_writer.h"

namespace harken {

// Turns a recording's segments into dictated sentences. A command may be a segment of its own, so
// they are joined first.
class DictatedSegments {
 public:
  DictatedSegments(const Tokenizer& tokenizer, const Respelling& respelling)
      : tokenizer_(tokenizer), writer_(tokenizer, respelling) {}

  // Returns the sentences that have become final. The last waits for more, unless it `has_ended`.
  std::vector<TokenSegment> add(std::span<const TokenSegment> segments, bool has_ended);

 private:
  void add_text(TokenSegment text);

  const Tokenizer& tokenizer_;
  DictationWriter writer_;
  std::vector<TokenSegment> sentences_;
};

}  // namespace harken
