#include "subtitles/limits.h"

#include <map>
#include <utility>

#include "base/error.h"

namespace harken {
namespace {

// The limits that streaming services ask of subtitles for the hard of hearing. A gap of two frames
// is longest at 24 frames a second.
CueLimits broadcast_limits(const std::string& language) {
  const std::map<std::string, std::pair<int, double>> widths_and_speeds{
      {"ar", {42, 20}}, {"en", {42, 20}}, {"hi", {42, 22}},  {"ja", {26, 7}},
      {"ko", {32, 14}}, {"th", {35, 20}}, {"yue", {32, 11}}, {"zh", {32, 11}}};
  const auto [width, speed] =
      widths_and_speeds.contains(language) ? widths_and_speeds.at(language) : std::pair(42, 17.0);
  return {width, 2, 7, 5.0 / 6, speed, 2.0 / 24, "names"};
}

}  // namespace

CueLimits cue_limits(const Options& options, const std::string& language) {
  CueLimits limits = options.subtitle_style ? broadcast_limits(language) : CueLimits();
  const auto take = [](const auto& given, auto& limit) { limit = given ? given : limit; };
  take(options.max_line_width, limits.line_width);
  take(options.max_line_count, limits.line_count);
  take(options.max_duration, limits.duration);
  take(options.min_duration, limits.min_duration);
  take(options.max_reading_speed, limits.reading_speed);
  take(options.min_gap, limits.min_gap);
  take(options.speaker_labels, limits.labels);
  if (limits.duration && limits.min_duration > limits.duration) {
    throw Error(ErrorKind::option, "min_duration must not exceed max_duration");
  }
  return limits;
}

}  // namespace harken
