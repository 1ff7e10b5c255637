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

size_t match_phrase(std::span<const PlainWord> words, std::string_view phrase) {
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_joined = i == 0 || words[i].follows_on() || words[i].before == "’";
    if (!is_joined || !phrase.starts_with(words[i].text)) break;
    phrase.remove_prefix(words[i].text.size());
    if (phrase.empty()) return i + 1;
    // Only a straight apostrophe is part of a word.
    if (phrase.front() != ' ' && phrase.front() != '\'') break;
    phrase.remove_prefix(1);
  }
  return 0;
}

bool is_numeral(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_among(std::string_view word, std::string_view list) {
  return list.find(std::string(" ").append(word).append(" ")) != std::string_view::npos;
}

}  // namespace harken
