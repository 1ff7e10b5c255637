#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "dictation/vocabulary.h"
#include "text/plain_words.h"
#include "text/text_edit.h"

namespace harken {

// The written form of each e-mail and web address, in order, even if it has that form already.
std::vector<TextEdit> find_addresses(std::string_view text, std::span<const PlainWord> words,
                                     const DictationVocabulary& vocabulary);

}  // namespace harken
