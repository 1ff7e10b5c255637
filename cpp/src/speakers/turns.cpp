#include "speakers/turns.h"

#include <algorithm>
#include <map>

namespace harken {
namespace {

constexpr double kLongestPauseInTurn = 1.0;

// In seconds. If the two do not overlap, minus the gap between them.
double overlap(const SpeakerTurn& turn, TimeSpan word) {
  return std::min(turn.end, word.end) - std::max(turn.start, word.start);
}

}  // namespace

std::vector<SpeakerTurn> join_turns(std::span<const SpeakerTurn> pieces) {
  std::map<int, int> numbers;
  std::vector<SpeakerTurn> turns;
  for (const SpeakerTurn& piece : pieces) {
    const int speaker =
        numbers.try_emplace(piece.speaker, static_cast<int>(numbers.size())).first->second;
    if (!turns.empty() && turns.back().speaker == speaker &&
        piece.start - turns.back().end <= kLongestPauseInTurn) {
      turns.back().end = std::max(turns.back().end, piece.end);
    } else {
      turns.push_back({piece.start, piece.end, speaker});
    }
  }
  return turns;
}

int speaker_of_word(std::span<const SpeakerTurn> turns, TimeSpan word) {
  auto turn = std::partition_point(turns.begin(), turns.end(), [&](const SpeakerTurn& candidate) {
    return candidate.end <= word.start;
  });
  auto best = turn == turns.begin() ? turn : turn - 1;
  for (; turn != turns.end(); ++turn) {
    if (overlap(*turn, word) >= overlap(*best, word)) best = turn;
    if (turn->start >= word.end) break;
  }
  return best->speaker;
}

}  // namespace harken
