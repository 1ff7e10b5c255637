#include "subtitles/timing.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <sstream>

#include "text/unicode.h"

namespace harken {
namespace {

// Files have whole milliseconds, so the limits are met in those.
using Milliseconds = int64_t;

// A cue may appear this long before its speech, and hold up the next one this long to finish its
// own.
constexpr Milliseconds kLongestLead = 500;
constexpr Milliseconds kLongestDelay = 1500;
// It stays this long after its speech if it can, since word times are rough.
constexpr Milliseconds kLinger = 250;
// A run of turns that are briefer than the least duration leaves cues ever later.
constexpr double kNoticeableDelay = 1;  // seconds
constexpr double kLatestSeconds = 1e12;

Milliseconds rounded(double seconds) {
  return std::llround(std::clamp(seconds, 0.0, kLatestSeconds) * 1000);
}
Milliseconds at_least(double seconds) { return rounded(std::ceil(seconds * 1000 - 1e-6) / 1000); }

// A line break counts as the space that it took the place of.
Milliseconds reading_time(const Cue& cue, const CueLimits& limits) {
  int characters = static_cast<int>(cue.lines.size()) - 1;
  for (const std::string& line : cue.lines) characters += count_characters(line);
  return limits.reading_speed ? at_least(characters / *limits.reading_speed) : 0;
}

template <class Exceeds>
void report(std::span<const Cue> cues, const char* limit, double value, const char* unit,
            Exceeds exceeds, std::vector<std::string>& warnings) {
  if (const auto count = std::ranges::count_if(cues, exceeds); count > 0) {
    std::ostringstream text;
    text << count << " of " << cues.size() << " subtitles exceed the " << limit << " of " << value
         << " " << unit;
    warnings.push_back(text.str());
  }
}

}  // namespace

void fit_times(std::span<Cue> cues, const CueLimits& limits) {
  const Milliseconds gap = at_least(limits.min_gap.value_or(0));
  const Milliseconds shortest =
      std::max<Milliseconds>(at_least(limits.min_duration.value_or(0)), 1);
  const Milliseconds longest = std::max(
      shortest, rounded(std::floor(limits.duration.value_or(kLatestSeconds) * 1000 + 1e-6) / 1000));
  Milliseconds free_from = 0;
  for (size_t i = 0; i < cues.size(); ++i) {
    Cue& cue = cues[i];
    const Milliseconds spoken_from = rounded(cue.start);
    const Milliseconds spoken_until = rounded(cue.end);
    const Milliseconds next = rounded(i + 1 < cues.size() ? cues[i + 1].start : kLatestSeconds);
    const Milliseconds room_until = std::clamp(spoken_until, next, next + kLongestDelay) - gap;
    const Milliseconds needed = std::clamp(reading_time(cue, limits), shortest, longest);
    const Milliseconds start = std::max(
        {free_from, spoken_from - kLongestLead, std::min(spoken_from, room_until - needed)});
    const Milliseconds wanted = std::max(start + needed, spoken_until + kLinger);
    const Milliseconds end =
        std::clamp(std::min(wanted, room_until), start + shortest, start + longest);
    cue.start = static_cast<double>(start) / 1000;
    cue.end = static_cast<double>(end) / 1000;
    free_from = end + gap;
  }
}

std::vector<std::string> report_excess(std::span<const Cue> cues, const CueLimits& limits) {
  std::vector<std::string> warnings;
  const auto is_too_wide = [&](const Cue& cue) {
    return std::ranges::any_of(cue.lines, [&](const std::string& line) {
      return display_width(line) > limits.line_width.value_or(INT32_MAX);
    });
  };
  const auto is_too_fast = [&](const Cue& cue) {
    return rounded(cue.end - cue.start) < reading_time(cue, limits);
  };
  const auto is_late = [](const Cue& cue) {
    return cue.start - cue.pieces.front().start > kNoticeableDelay;
  };
  report(cues, "width", limits.line_width.value_or(0), "columns", is_too_wide, warnings);
  report(cues, "reading speed", limits.reading_speed.value_or(0), "characters a second",
         is_too_fast, warnings);
  report(cues, "delay", kNoticeableDelay, "s after their speech", is_late, warnings);
  return warnings;
}

}  // namespace harken
