#include "subtitles/limits.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "options/option_value.h"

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
  return {width, 2, 7, 5.0 / 6, speed, 2.0 / 24, SpeakerLabels::names};
}

template <class T>
void read_positive(const OptionValue& value, std::optional<T>& limit) {
  limit = value.number<T>(0, 1'000'000'000);
  if (*limit == 0) value.refuse("above zero");
}

SpeakerLabels read_labels(const OptionValue& value) {
  if (value.json == "names") return SpeakerLabels::names;
  if (value.json == "dashes") return SpeakerLabels::dashes;
  if (value.json != "none") value.refuse(R"("names", "dashes" or "none")");
  return SpeakerLabels::none;
}

}  // namespace

CueLimits read_cue_limits(const nlohmann::json& options, const std::string& language) {
  CueLimits limits;
  if (const auto style = options.find("subtitle_style");
      style != options.end() && !style->is_null()) {
    if (*style != "broadcast") OptionValue{"subtitle_style", *style}.refuse(R"("broadcast")");
    limits = broadcast_limits(language);
  }
  for (const auto& [name, json] : options.items()) {
    const OptionValue value{name, json};
    const auto is = [&](const char* option) {
      return value.name == option && !value.json.is_null();
    };
    if (is("max_line_width")) read_positive(value, limits.line_width);
    if (is("max_line_count")) read_positive(value, limits.line_count);
    if (is("max_duration")) read_positive(value, limits.duration);
    if (is("max_reading_speed")) read_positive(value, limits.reading_speed);
    if (is("min_duration")) limits.min_duration = value.number(0.0, 60.0);
    if (is("min_gap")) limits.min_gap = value.number(0.0, 60.0);
    if (is("speaker_labels")) limits.labels = read_labels(value);
    constexpr std::array kNames{"max_line_width",    "max_line_count", "max_duration",
                                "max_reading_speed", "min_duration",   "min_gap",
                                "speaker_labels",    "subtitle_style"};
    if (std::ranges::count(kNames, name) == 0) {
      throw Error(ErrorKind::option, "there is no option called " + name + " for subtitles");
    }
  }
  if (limits.line_count && !limits.line_width) {
    throw Error(ErrorKind::option, "max_line_count needs max_line_width");
  }
  if (limits.duration && limits.min_duration > limits.duration) {
    throw Error(ErrorKind::option, "min_duration must not exceed max_duration");
  }
  return limits;
}

std::string language_of(std::span<const Segment> segments) {
  std::map<std::string, size_t> bytes{{"", 0}};
  for (const Segment& segment : segments) bytes[segment.scores.language] += segment.text.size();
  return std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace harken
