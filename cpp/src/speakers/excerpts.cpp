#include "speakers/excerpts.h"

#include <algorithm>
#include <bit>

namespace harken {
namespace {

// In a chunk's frames, of which 59 make a second.
constexpr int kLongestGapInPhrase = 12;
constexpr int kShortestPhrase = 12;
constexpr int kShortestPiece = 6;
constexpr int kUsualPiece = 89;

struct Phrase {
  int first;
  int end;
};

std::vector<Phrase> find_phrases(const Chunk& chunk) {
  std::vector<Phrase> phrases;
  uint8_t last_heard = 0;
  for (int frame = 0; frame < chunk.frames(); ++frame) {
    const uint8_t heard = chunk.speakers[frame];
    if (std::has_single_bit(heard)) {
      if (heard == last_heard && frame - phrases.back().end <= kLongestGapInPhrase) {
        phrases.back().end = frame + 1;
      } else {
        phrases.push_back({frame, frame + 1});
      }
    }
    if (heard != 0) last_heard = heard;
  }
  std::erase_if(phrases, [](Phrase phrase) { return phrase.end - phrase.first < kShortestPhrase; });
  return phrases;
}

}  // namespace

std::vector<SpeechExcerpt> plan_excerpts(const Chunk& chunk, TimeSpan own, int64_t length) {
  std::vector<SpeechExcerpt> excerpts;
  for (const Phrase phrase : find_phrases(chunk)) {
    const int first = std::max(phrase.first, chunk.frame_at(own.start));
    const int frames = std::min(phrase.end, chunk.frame_at(own.end)) - first;
    if (frames < kShortestPiece) continue;
    const int64_t earliest = chunk.sample_at(phrase.first);
    const int64_t latest = chunk.sample_at(phrase.end);
    const int64_t size = std::min(length, latest - earliest);
    const int pieces = std::max(1, (frames + kUsualPiece / 2) / kUsualPiece);
    for (int piece = 0; piece < pieces; ++piece) {
      const int from = first + frames * piece / pieces;
      const int to = first + frames * (piece + 1) / pieces;
      const int64_t centred = (chunk.sample_at(from) + chunk.sample_at(to) - size) / 2;
      const int64_t begin = std::clamp(centred, earliest, latest - size);
      excerpts.push_back({begin, begin + size, chunk.time(from, to)});
    }
  }
  return excerpts;
}

}  // namespace harken
