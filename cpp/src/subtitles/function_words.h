#pragma once

#include <string_view>

namespace harken {

// Whether a word, in lower case, is an article or a preposition, or otherwise belongs with the
// next.
bool leads_into_next_word(std::string_view word, std::string_view language);

// Whether it is a conjunction or a relative pronoun, before which a line may well break.
bool opens_clause(std::string_view word, std::string_view language);

}  // namespace harken
