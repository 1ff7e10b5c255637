#include "jobs/align/word_times.h"

#include <algorithm>
#include <cmath>

namespace harken {
namespace {

using Written = std::span<const ScriptWord>;

// How many times faster or slower than the rest of the recording a passage may be.
constexpr double kPaceFactor = 2;

double seconds_a_letter(const Script& script, std::span<const Placement> placements) {
  double seconds = 0;
  size_t letters = 0;
  for (const Placement& placed : placements) {
    seconds += placed.time.end - placed.time.start;
    letters += script.words[placed.word].letters;
  }
  return seconds / static_cast<double>(std::max<size_t>(letters, 1));
}

double spoken_letters(const ScriptWord& word) {
  return word.is_label || word.note != 0 ? 0 : static_cast<double>(word.letters);
}

// Returns false, and changes nothing, if the words could not have taken that long.
bool spread_over(const DroppedRange& speech, double pace, Written written, std::span<Word> words) {
  double letters = 0;
  for (const ScriptWord& word : written) letters += spoken_letters(word);
  const double seconds = speech.end - speech.start;
  if (seconds > kPaceFactor * pace * letters || kPaceFactor * seconds < pace * letters)
    return false;
  double clock = speech.start;
  for (size_t i = 0; i < words.size(); ++i) {
    words[i].start = clock;
    words[i].end = clock += seconds * spoken_letters(written[i]) / letters;
  }
  return true;
}

// Words stay with the sentence or paragraph that they end, or that they lead to, so the pause falls
// at the strongest boundary. `written` also has the heard word after them.
void gather_round(TimeSpan pause, Written written, std::span<Word> words) {
  const auto strongest = std::ranges::max_element(written, {}, &ScriptWord::boundary);
  const size_t leading =
      strongest->boundary == Boundary::none ? words.size() : strongest - written.begin();
  for (size_t i = 0; i < words.size(); ++i) {
    words[i].start = words[i].end = i < leading ? pause.start : pause.end;
  }
}

// Rounded down, so that no time passes the end of the audio.
void round_in_order(std::span<Word> words) {
  double clock = 0;
  for (Word& word : words) {
    for (double* time : {&word.start, &word.end}) {
      *time = clock = std::max(clock, std::floor(*time * 1000 + 1e-6) / 1000);
    }
  }
}

}  // namespace

std::vector<Word> time_words(const Script& script, std::span<const Placement> placements,
                             std::span<const DroppedRange> unwritten) {
  std::vector<Word> words;
  words.reserve(script.words.size());
  for (const ScriptWord& word : script.words) words.push_back({.text = word.text, .heard = false});
  const double pace = seconds_a_letter(script, placements);
  for (size_t i = 0, first = 0; i <= placements.size(); ++i) {
    const bool is_last = i == placements.size();
    const size_t end = is_last ? words.size() : placements[i].word;
    const TimeSpan gap{i > 0 ? placements[i - 1].time.end : 0,
                       is_last ? HUGE_VAL : placements[i].time.start};
    const auto run = std::span(words).first(end).subspan(first);
    const Written written = Written(script.words).subspan(first);
    const auto speech = std::ranges::lower_bound(unwritten, gap.start, {}, &DroppedRange::start);
    const bool is_spread = speech != unwritten.end() && speech->end <= gap.end &&
                           spread_over(*speech, pace, written.first(run.size()), run);
    if (is_last) break;  // rounding in order leaves the rest at the last word's end
    if (!is_spread) gather_round(gap, written.first(run.size() + 1), run);
    const Placement& placed = placements[i];
    words[end] = {words[end].text, placed.time.start, placed.time.end, placed.probability};
    first = end + 1;
  }
  round_in_order(words);
  return words;
}

}  // namespace harken
