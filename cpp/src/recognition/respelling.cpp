#include "recognition/respelling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "recognition/token_edits.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

char32_t comparable(char32_t character) {
  return character == U'\u2019' ? U'\'' : fold_case(character);
}

std::u32string comparable(std::string_view text) {
  const std::string words = trimmed(text);
  std::u32string key;
  for (std::string_view rest = words; !rest.empty();) key += comparable(take_character(rest));
  return key;
}

}  // namespace

Respelling::Respelling(const Bundle& bundle, const Options& options,
                       std::vector<std::string>& warnings)
    : tokenizer_(bundle.tokenizer()),
      writes_numbers_(bundle.manifest().spells_out_symbols || options.dictation) {
  list_replacements(options);
  if (options.dictation) commands_ = std::make_unique<CommandFinder>(options.dictation_commands);
  if (options.translates()) return;
  for (const std::string& locale :
       options.language ? std::vector{*options.language} : options.languages) {
    const std::string conversion = script_conversion(locale);
    if (conversion.empty()) continue;
    to_script_ = open_converter(conversion);
    if (!to_script_) {
      warnings.push_back("the script of " + locale +
                         " needs OpenCC's library, which was not found");
    }
    break;
  }
}

void Respelling::list_replacements(const Options& options) {
  replacements_.clear();
  // A model that spells out symbols writes "QA" for "Q&A". A term with number words must keep them.
  for (const std::string& term : options.hotwords) {
    if (!writes_numbers_) break;
    std::u32string heard = comparable(term);
    const bool lacks_sign = std::erase(heard, '&') > 0 && heard.size() > 1;
    if (lacks_sign || !number_edits(term).empty()) replacements_[heard] = trimmed(term);
  }
  for (const auto& [key, text] : options.replacements)
    replacements_[comparable(key)] = trimmed(text);
}

void Respelling::apply(std::vector<TimedToken>& tokens, const std::string& language) const {
  if (tokens.empty()) return;
  if (to_script_ && (language.starts_with("zh") || language == "yue")) {
    replace_words(tokenizer_, tokens, script_edits(bytes_of(tokenizer_, tokens)));
  }
  if (writes_numbers_ && language == "en") {
    const std::string text = bytes_of(tokenizer_, tokens);
    std::vector<TextEdit> edits = number_edits(text);
    // A key may have number words as well as digits.
    for (const TextEdit& key : replacement_edits(text)) {
      std::erase_if(edits, [&](const TextEdit& edit) {
        return edit.first < key.end && key.first < edit.end;
      });
    }
    replace_words(tokenizer_, tokens, edits);
  }
  if (!replacements_.empty())
    replace_words(tokenizer_, tokens, replacement_edits(bytes_of(tokenizer_, tokens)));
}

bool Respelling::has_longer_key(const std::u32string& start) const {
  const auto next = replacements_.upper_bound(start);
  return next != replacements_.end() && next->first.starts_with(start);
}

bool Respelling::starts_phrase(std::span<const TimedToken> tokens,
                               const std::string& language) const {
  const bool has_numbers = writes_numbers_ && language == "en";
  if (!has_numbers && replacements_.empty()) return false;
  const std::string text = tokenizer_.decode(token_ids(tokens));
  if (has_numbers && is_unfinished_number(text)) return true;
  if (replacements_.empty()) return false;
  const std::u32string start = comparable(to_script_ ? to_script_(text) : text);
  return !start.empty() &&
         has_longer_key(written_without_spaces(start.back()) ? start : start + U' ');
}

// The whole text is converted at once, since a character's form can depend on its neighbours.
std::vector<TextEdit> Respelling::script_edits(const std::string& text) const {
  const std::string converted = to_script_(valid_utf8(text));
  std::vector<TextEdit> edits;
  std::string_view old_rest = text;
  std::string_view new_rest = converted;
  while (!old_rest.empty() && !new_rest.empty()) {
    const size_t first = text.size() - old_rest.size();
    const std::string_view from = new_rest;
    if (take_character(old_rest) == take_character(new_rest)) continue;
    edits.push_back({first, text.size() - old_rest.size(),
                     std::string(from.substr(0, from.size() - new_rest.size()))});
  }
  if (old_rest.empty() && new_rest.empty()) return edits;
  return {{0, text.size(), converted}};
}

// An apostrophe is part of its word, except before a possessive s.
bool Respelling::is_word_boundary(char32_t before, std::string_view rest) const {
  if (rest.empty()) return true;
  char32_t after = comparable(take_character(rest));
  if (after == U'\'' && !rest.empty() && !rest.starts_with('s')) after = take_character(rest);
  return written_without_spaces(before) || written_without_spaces(after) ||
         !is_spoken(classify(before)) || !is_spoken(classify(after));
}

// The longest key wins, and new text is not replaced again.
std::vector<TextEdit> Respelling::replacement_edits(std::string_view text) const {
  std::vector<TextEdit> edits;
  char32_t before = U' ';
  for (std::string_view rest = text; !rest.empty();) {
    const size_t first = text.size() - rest.size();
    std::optional<TextEdit> longest;
    std::u32string key;
    const bool starts_word = is_word_boundary(before, rest);
    for (std::string_view ahead = rest; starts_word && !ahead.empty() && has_longer_key(key);) {
      key += comparable(take_character(ahead));
      const auto found = replacements_.find(key);
      if (found != replacements_.end() && is_word_boundary(key.back(), ahead)) {
        longest = {first, text.size() - ahead.size(), found->second};
      }
    }
    do {
      const char32_t character = comparable(take_character(rest));
      if (character != U'\'') before = character;
    } while (longest && text.size() - rest.size() < longest->end);
    if (longest) edits.push_back(std::move(*longest));
  }
  return edits;
}

}  // namespace harken
