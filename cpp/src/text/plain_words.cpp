#include "text/plain_words.h"

#include "text/unicode.h"

namespace harken {

std::vector<PlainWord> plain_words_of(std::string_view text) {
  std::vector<PlainWord> words;
  size_t end = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t first = text.size() - rest.size();
    const char32_t character = take_character(rest);
    const bool goes_on = !words.empty() && first == end;
    if (!is_spoken(classify(character)) && !(goes_on && character == '\'')) continue;
    if (!goes_on) words.push_back({{}, first, first, text.substr(end, first - end)});
    append_character(fold_case(character), words.back().text);
    words.back().end = end = text.size() - rest.size();
  }
  return words;
}

bool is_among(std::string_view word, std::string_view list) {
  return list.find(std::string(" ").append(word).append(" ")) != std::string_view::npos;
}

}  // namespace harken
