#pragma once

#include <span>
#include <string>
#include <vector>

#include "recognition/token_segment.h"
#include "text/text_edit.h"
#include "text/tokenizer.h"

namespace harken {

// Unlike a decoded text, it may hold broken characters, so its positions are the tokens' own.
std::string bytes_of(const Tokenizer& tokenizer, std::span<const TimedToken> tokens);

// The edits are in order. The new tokens take the times of the old, and there may be none left.
void apply_edits(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens,
                 std::span<const TextEdit> edits);
// The same, but a word that is replaced by nothing also passes on its capital and its full stop.
void replace_words(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens,
                   std::span<const TextEdit> edits);

}  // namespace harken
