#pragma once

#include <vector>

#include "transcribe/passage.h"

namespace harken {

// Joins the passages of two windows that share the span `overlap`. `earlier` keeps what comes
// before the middle of their longest common run of tokens, and `later` what comes after it.
void merge_overlap(const Tokenizer& tokenizer, TimeSpan overlap, std::vector<Passage>& earlier,
                   std::vector<Passage>& later);

}  // namespace harken
