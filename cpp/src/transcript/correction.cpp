#include "transcript/correction.h"

#include <algorithm>

#include "base/error.h"
#include "text/utf8.h"
#include "transcript/retiming.h"

namespace harken {
namespace {

Speaker speaker_named(const Transcript& transcript, const std::string& name) {
  int next_number = 0;
  for (const Segment& segment : transcript.segments) {
    if (!segment.speaker) continue;
    if (segment.speaker->name == name) return *segment.speaker;
    next_number = std::max(next_number, segment.speaker->number + 1);
  }
  return {next_number, name};
}

// Takes the segment's time out of its speaker's turns.
void remove_from_turns(const Segment& segment, std::vector<SpeakerTurn>& turns) {
  std::vector<SpeakerTurn> kept;
  for (const SpeakerTurn& turn : turns) {
    if (turn.speaker != segment.speaker) {
      kept.push_back(turn);
      continue;
    }
    if (turn.start < segment.start)
      kept.push_back({turn.start, std::min(turn.end, segment.start), turn.speaker});
    if (turn.end > segment.end)
      kept.push_back({std::max(turn.start, segment.end), turn.end, turn.speaker});
  }
  turns = std::move(kept);
}

}  // namespace

void correct(Transcript& transcript, size_t index, const Correction& correction) {
  std::vector<Segment>& segments = transcript.segments;
  if (index >= segments.size()) {
    throw Error(ErrorKind::option, "there is no segment " + std::to_string(index) + " among " +
                                       std::to_string(segments.size()));
  }
  Segment& segment = segments[index];
  if (correction.speaker) {
    const std::string name = trimmed(*correction.speaker);
    std::vector<SpeakerTurn>& turns = transcript.summary.turns;
    remove_from_turns(segment, turns);
    segment.speaker = name.empty() ? std::nullopt : std::optional(speaker_named(transcript, name));
    for (size_t i = 0; segment.words && i < segment.words->size(); ++i)
      (*segment.words)[i].speaker = segment.speaker;
    if (segment.speaker) turns.push_back({segment.start, segment.end, *segment.speaker});
    std::ranges::stable_sort(turns, {}, &SpeakerTurn::start);
  }
  if (!correction.text) return;
  const std::string text = trimmed(*correction.text);
  if (text.empty()) {
    segments.erase(segments.begin() + static_cast<ptrdiff_t>(index));
    return;
  }
  // It keeps the space or line break that parts it from the last.
  segment.text = segment.text.substr(0, segment.text.find_first_not_of(" \n")) + text;
  follow_edits(segment);
}

}  // namespace harken
