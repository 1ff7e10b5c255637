#include "recognition/token_edits.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "text/unicode.h"
#include "text/words.h"
#include "transcript/retiming.h"

namespace harken {
namespace {

// The tokens of a text that replaces the `old` ones. They all get the mean probability of those.
std::vector<TimedToken> timed_like(const Tokenizer& tokenizer, const std::string& text,
                                   std::span<const TimedToken> old) {
  float probability = 0;
  for (const TimedToken& token : old) probability += std::exp(token.logprob);
  const float logprob = std::log(probability / static_cast<float>(old.size()));
  std::vector<Word> old_words;
  for (const WordSpan& word : split_words(tokenizer, token_ids(old))) {
    old_words.push_back({bytes_of(tokenizer, word.of(old)), old[word.first].time.start,
                         old[word.end - 1].time.end});
  }
  const std::vector<int> ids = tokenizer.encode_like(old.front().id, text);
  const std::vector<WordSpan> spans = split_words(tokenizer, ids);
  std::vector<std::string> texts;
  texts.reserve(spans.size());
  for (const WordSpan& word : spans) texts.push_back(tokenizer.decode(word.of(std::span(ids))));

  const auto words = retime(old_words, texts, {old.front().time.start, old.back().time.end});
  std::vector<TimedToken> tokens;
  for (size_t i = 0; i < spans.size(); ++i) {
    for (const int id : spans[i].of(std::span(ids))) {
      tokens.push_back({id, logprob, {words[i].start, words[i].end}});
    }
  }
  return tokens;
}

// Encodes each run of words that an edit touches anew, and leaves the other tokens alone.
void rewrite(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens,
             std::span<const TextEdit> edits, bool mends_removals) {
  if (edits.empty()) return;
  const std::string text = bytes_of(tokenizer, tokens);
  std::vector<TimedToken> result;
  WordSpan run;
  std::string run_text;
  size_t copied = 0;  // bytes of `text`
  size_t word_end = 0;
  bool is_edited = false;
  bool needs_capital = false;  // since the first word of its sentence was removed
  for (const WordSpan& word : split_words(tokenizer, token_ids(tokens))) {
    word_end += bytes_of(tokenizer, word.of(std::span(tokens))).size();
    run.end = word.end;
    for (; !edits.empty() && edits.front().first < word_end; edits = edits.subspan(1)) {
      run_text += text.substr(copied, edits.front().first - copied) + edits.front().text;
      copied = edits.front().end;
      is_edited = true;
    }
    if (copied > word_end) continue;
    run_text += text.substr(copied, word_end - copied);
    const std::span<const TimedToken> old = run.of(std::span(tokens));
    const bool was_capitalised = std::exchange(needs_capital, false);
    if (was_capitalised && run_text.starts_with(' ')) {
      run_text = " " + capitalised(run_text.substr(1));
      is_edited = true;
    }
    if (!is_edited) {
      result.insert(result.end(), old.begin(), old.end());
    } else {
      // Of a word that is replaced by nothing, only punctuation that ends a sentence stays.
      if (mends_removals && run_text.find_first_not_of(" ,.?!") == std::string::npos) {
        const std::string removed = trimmed(bytes_of(tokenizer, old));
        needs_capital = (was_capitalised || removed != lower_case(removed)) &&
                        (result.empty() || ends_sentence(bytes_of(tokenizer, result)));
        std::erase_if(run_text, [&](char c) { return c == ' ' || c == ',' || result.empty(); });
        if (!run_text.empty() && tokenizer.bytes(result.back().id) == ",") result.pop_back();
      }
      std::ranges::copy(timed_like(tokenizer, valid_utf8(run_text), old),
                        std::back_inserter(result));
    }
    run.first = word.end;
    run_text.clear();
    copied = word_end;
    is_edited = false;
  }
  tokens = std::move(result);
}

}  // namespace

std::string bytes_of(const Tokenizer& tokenizer, std::span<const TimedToken> tokens) {
  std::string bytes;
  for (const TimedToken& token : tokens) bytes += tokenizer.bytes(token.id);
  return bytes;
}

void apply_edits(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens,
                 std::span<const TextEdit> edits) {
  rewrite(tokenizer, tokens, edits, false);
}

void replace_words(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens,
                   std::span<const TextEdit> edits) {
  rewrite(tokenizer, tokens, edits, true);
}

}  // namespace harken
