#include "transcribe/passage.h"

#include <algorithm>

#include "text/words.h"

namespace harken {

std::vector<int> token_ids(std::span<const TimedToken> tokens) {
  std::vector<int> ids(tokens.size());
  std::ranges::transform(tokens, ids.begin(), &TimedToken::id);
  return ids;
}

std::vector<int> token_ids(std::span<const Passage> passages) {
  std::vector<int> ids;
  for (const Passage& passage : passages) {
    std::ranges::transform(passage.tokens, std::back_inserter(ids), &TimedToken::id);
  }
  return ids;
}

std::vector<Passage> cut_passages(const Model& model, const Hypothesis& hypothesis, TimeSpan audio,
                                  std::span<const TimeSpan> token_times) {
  const Vocabulary& vocabulary = model.vocabulary();
  std::vector<Passage> passages;
  std::optional<int> timestamp;
  double time = audio.start;
  bool open = false;
  for (size_t i = 0; i < hypothesis.tokens.size(); ++i) {
    const DecodedToken& token = hypothesis.tokens[i];
    if (vocabulary.is_timestamp(token.id)) {
      timestamp = token.id;
      time = std::min(audio.start + 0.02 * (token.id - vocabulary.first_timestamp), audio.end);
      if (open) {
        passages.back().closing = timestamp;
        passages.back().time.end = time;
      }
      open = false;
    } else if (vocabulary.is_text(token.id)) {
      if (!open && (passages.empty() || starts_character(model.tokenizer(), token.id))) {
        passages.emplace_back().opening = timestamp;
        passages.back().time.start = time;
      }
      open = true;
      Passage& passage = passages.back();
      passage.closing.reset();
      passage.time.end = audio.end;
      passage.tokens.push_back(
          {token.id, token.logprob, token_times.empty() ? TimeSpan{} : token_times[i]});
    }
  }

  // Without word times, tokens are spread evenly, which is near enough to find an overlap.
  for (Passage& passage : passages) {
    const double each =
        (passage.time.end - passage.time.start) / static_cast<double>(passage.tokens.size());
    double start = passage.time.start;
    for (size_t i = 0; token_times.empty() && i < passage.tokens.size(); ++i, start += each) {
      passage.tokens[i].time = {start, start + each};
    }
  }
  return passages;
}

}  // namespace harken
