#include "jobs/file/dictated_segments.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace harken {

std::vector<TokenSegment> DictatedSegments::add(std::span<const TokenSegment> segments,
                                                bool has_ended) {
  while (!segments.empty()) {
    TokenSegment text{.scores = segments[0].scores};
    for (; !segments.empty() && segments[0].scores.model == text.scores.model &&
           segments[0].scores.language == text.scores.language;
         segments = segments.subspan(1)) {
      std::ranges::copy(segments[0].tokens, std::back_inserter(text.tokens));
    }
    add_text(std::move(text));
  }
  if (sentences_.empty()) return {};
  if (has_ended) {
    std::ranges::copy(writer_.release_mark(), std::back_inserter(sentences_.back().tokens));
    return std::exchange(sentences_, {});
  }
  std::vector<TokenSegment> done = std::exchange(sentences_, {sentences_.back()});
  done.pop_back();
  return done;
}

void DictatedSegments::add_text(TokenSegment text) {
  auto [ending, tokens] = writer_.write(std::move(text.tokens), text.scores.language);
  text.tokens = std::move(tokens);
  std::vector<TimedToken>& earlier = sentences_.empty() ? text.tokens : sentences_.back().tokens;
  earlier.insert(sentences_.empty() ? earlier.begin() : earlier.end(), ending.begin(),
                 ending.end());
  std::ranges::move(cut_sentences(tokenizer_, text), std::back_inserter(sentences_));
}

}  // namespace harken
