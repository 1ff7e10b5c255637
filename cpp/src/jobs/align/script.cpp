#include "jobs/align/script.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "text/brackets.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

constexpr size_t kMaxScriptBytes = 8 << 20;
// No spoken word has more, and the model's room for text is limited.
constexpr size_t kMaxWordTokens = 32;
constexpr size_t kMaxWordBytes = 1000;
constexpr size_t kLongestLabel = 3;  // in words

// With single spaces between its words.
std::string evenly_spaced(std::string_view line) {
  std::string spaced;
  bool is_after_space = false;
  size_t word_bytes = 0;
  while (!line.empty()) {
    const std::string_view before = line;
    const char32_t character = take_character(line);
    if (character < ' ' || character == 0xFEFF || classify(character) == CharacterClass::space) {
      is_after_space = !spaced.empty();
      continue;
    }
    const bool is_unspaced = written_without_spaces(character);
    if (std::exchange(is_after_space, false) || (spaced.empty() && !is_unspaced)) spaced += ' ';
    word_bytes = is_unspaced || spaced.ends_with(' ') ? 0 : word_bytes + 1;
    if (word_bytes > kMaxWordBytes) {
      throw Error(ErrorKind::option, "the text has a word of over 1,000 characters");
    }
    spaced += before.substr(0, before.size() - line.size());
  }
  return spaced;
}

std::string with_plain_marks(std::string text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kPlain{
      {{"’", "'"}, {"‘", "'"}, {"“", "\""}, {"”", "\""}, {"„", "\""}, {"…", "..."}}};
  for (const auto& [typographic, plain] : kPlain) {
    for (size_t at = 0; (at = text.find(typographic, at)) != std::string::npos;) {
      text.replace(at, typographic.size(), plain);
    }
  }
  return text;
}

// An abbreviation or "I" alone does not make a line one of capitals.
bool is_in_capitals(std::string_view line) {
  constexpr int kLeastCapitals = 5;
  int capitals = 0;
  while (!line.empty()) {
    const char32_t character = take_character(line);
    if (classify(character) != CharacterClass::letter) continue;
    if (fold_case(character) == character) return false;
    ++capitals;
  }
  return capitals >= kLeastCapitals;
}

void mark_notes(std::span<ScriptWord> line, size_t& notes) {
  const auto head = line.first(std::min(line.size(), kLongestLabel));
  const auto colon = std::ranges::find_if(head, [](const ScriptWord& word) {
    return word.text.ends_with(':') || word.text.ends_with("：");
  });
  for (auto word = head.begin(); colon != head.end() && word <= colon; ++word)
    word->is_label = true;
  bool is_in_brackets = false;
  for (ScriptWord& word : line) {
    if (!is_in_brackets && start_of_brackets(word.text) != std::string::npos) {
      is_in_brackets = true;
      ++notes;
    }
    if (is_in_brackets) word.note = notes;
    is_in_brackets &= end_of_brackets(word.text) == std::string::npos;
  }
}

// Punctuation alone is no word. With a tokenizer, each is whole tokens.
std::vector<std::string> words_of_line(const Tokenizer* tokenizer, const std::string& line) {
  std::vector<std::string> words;
  if (tokenizer) {
    const std::vector<int> tokens = tokenizer->encode(line);
    for (const WordSpan& span : split_words(*tokenizer, tokens))
      words.push_back(tokenizer->decode(span.of(std::span(tokens))));
    return words;
  }
  std::string word;
  for (const std::string& part : split_words(line)) {
    word += part;
    if (!spelling(part).empty()) words.push_back(std::exchange(word, {}));
  }
  (words.empty() ? words.emplace_back() : words.back()) += word;
  return words;
}

}  // namespace

Script::Script(const Tokenizer* tokenizer, std::string_view text) {
  if (text.size() > kMaxScriptBytes) throw Error(ErrorKind::option, "the text exceeds 8 MiB");
  Boundary boundary = Boundary::paragraph;
  size_t notes = 0;
  bool is_form_feed = false;
  for (int number = 1; !text.empty(); number += is_form_feed ? 0 : 1) {
    const size_t length = std::min(text.find_first_of("\n\f"), text.size());
    is_form_feed = text.substr(length).starts_with('\f');
    const std::string line = evenly_spaced(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    if (line.empty()) {
      boundary = Boundary::paragraph;
      continue;
    }
    const bool lowers = is_in_capitals(line);
    const std::vector<std::string> texts = words_of_line(tokenizer, line);
    const size_t first = words.size();
    std::string previous;
    for (size_t i = 0; i < texts.size(); ++i) {
      const std::u32string spelt = spelling(texts[i]);
      ScriptWord word{texts[i], {}, letters.size(), spelt.size(), number, boundary};
      // After a bracket the model expects the name of a sound, and not what is spoken.
      const std::string plain = with_plain_marks(without_brackets(word.text));
      if (tokenizer && !spelt.empty())
        word.tokens = tokenizer->encode(lowers ? lower_case(plain) : plain);
      while (word.tokens.size() > kMaxWordTokens) word.tokens.pop_back();
      letters += spelt;
      const std::string next = i + 1 < texts.size() ? texts[i + 1] : "";
      boundary = ends_sentence(previous + plain, next) ? Boundary::sentence : Boundary::none;
      previous = plain;
      words.push_back(std::move(word));
    }
    mark_notes(std::span(words).subspan(first), notes);
    boundary = is_form_feed ? Boundary::paragraph : Boundary::line;
  }
  if (letters.empty()) throw Error(ErrorKind::option, "the text has no words");
}

}  // namespace harken
