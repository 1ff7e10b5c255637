#include "stream/agreement.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "text/utf8.h"
#include "text/words.h"

namespace harken {
namespace {

std::u32string spelling(const Tokenizer& tokenizer, const LiveWord& word) {
  const std::string text = tokenizer.decode(token_ids(word.tokens));
  std::u32string letters;
  for (std::string_view rest = text; !rest.empty();) {
    const char32_t character = take_character(rest);
    const CharacterClass kind = tokenizer.classify(character);
    if (kind == CharacterClass::letter || kind == CharacterClass::number ||
        kind == CharacterClass::mark) {
      letters += character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
    }
  }
  return letters;
}

}  // namespace

std::vector<LiveWord> live_words(const Tokenizer& tokenizer, std::span<const TimedToken> tokens) {
  std::vector<LiveWord> words;
  for (const WordSpan& span : split_words(tokenizer, token_ids(tokens))) {
    LiveWord& word = words.emplace_back();
    word.tokens.assign(tokens.begin() + span.first, tokens.begin() + span.end);
    for (int i = span.first_spoken; i < span.end_spoken; ++i) {
      word.probability *= std::exp(tokens[i].logprob);
    }
  }
  if (words.size() == 1 && spelling(tokenizer, words[0]).empty()) words.clear();
  return words;
}

std::vector<TimedToken> tokens_of(std::span<const LiveWord> words) {
  std::vector<TimedToken> tokens;
  for (const LiveWord& word : words) std::ranges::copy(word.tokens, std::back_inserter(tokens));
  return tokens;
}

size_t agreed_words(const Tokenizer& tokenizer, std::span<const LiveWord> earlier,
                    std::span<const LiveWord> later) {
  const auto spelled = [&](const LiveWord& word) { return spelling(tokenizer, word); };
  return std::ranges::mismatch(earlier, later, {}, spelled, spelled).in1 - earlier.begin();
}

bool ends_sentence(std::string_view text) {
  constexpr std::array<std::string_view, 8> kStops{".", "?", "!", "。", "？", "！", "।", "؟"};
  constexpr std::array<std::string_view, 4> kTitles{" Mr.", " Mrs.", " Dr.", " St."};
  if (text.ends_with('"')) text.remove_suffix(1);
  const auto ends_with = [text](std::string_view ending) { return text.ends_with(ending); };
  return std::ranges::any_of(kStops, ends_with) && std::ranges::none_of(kTitles, ends_with);
}

}  // namespace harken
