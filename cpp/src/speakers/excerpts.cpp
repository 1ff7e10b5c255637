#include "speakers/excerpts.h"

#include <algorithm>

namespace harken {
namespace {

constexpr size_t kSamplesPerProbability = 512;
constexpr float kSpeechStarts = 0.5F;
constexpr float kSpeechContinues = 0.35F;
// About 0.2 s each.
constexpr size_t kShortestPause = 6 * kSamplesPerProbability;
constexpr size_t kShortestPhrase = 6 * kSamplesPerProbability;

struct Phrase {
  size_t begin;
  size_t end;
};

std::vector<Phrase> find_phrases(std::span<const float> speech, size_t sample_count) {
  std::vector<Phrase> phrases;
  bool speaking = false;
  for (size_t i = 0; i < speech.size() && i * kSamplesPerProbability < sample_count; ++i) {
    speaking = speech[i] >= (speaking ? kSpeechContinues : kSpeechStarts);
    if (!speaking) continue;
    const size_t begin = i * kSamplesPerProbability;
    const size_t end = std::min(begin + kSamplesPerProbability, sample_count);
    if (!phrases.empty() && begin - phrases.back().end < kShortestPause) {
      phrases.back().end = end;
    } else {
      phrases.push_back({begin, end});
    }
  }
  std::erase_if(phrases, [](Phrase phrase) { return phrase.end - phrase.begin < kShortestPhrase; });
  return phrases;
}

void cover(Phrase phrase, size_t longest, std::vector<SpeechExcerpt>& excerpts) {
  const size_t length = std::min(longest, phrase.end - phrase.begin);
  const size_t slack = phrase.end - phrase.begin - length;
  // A remainder under a quarter of a hop is not worth another run of the model.
  const size_t hop = longest / 2;
  const size_t hops = (slack + 3 * hop / 4) / hop;
  size_t begin = phrase.begin + (hops == 0 ? slack / 2 : 0);
  size_t own_begin = phrase.begin;
  for (size_t i = 1; i <= hops; ++i) {
    const size_t next = phrase.begin + slack * i / hops;
    const size_t own_end = (begin + next + length) / 2;
    excerpts.push_back({begin, begin + length, own_begin, own_end});
    begin = next;
    own_begin = own_end;
  }
  excerpts.push_back({begin, begin + length, own_begin, phrase.end});
}

}  // namespace

std::vector<SpeechExcerpt> plan_excerpts(std::span<const float> speech, size_t sample_count,
                                         size_t length) {
  std::vector<SpeechExcerpt> excerpts;
  for (const Phrase phrase : find_phrases(speech, sample_count)) cover(phrase, length, excerpts);
  return excerpts;
}

}  // namespace harken
