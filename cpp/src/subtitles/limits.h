#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>

#include "transcript/transcript.h"

namespace harken {

enum class SpeakerLabels { names, dashes, none };

struct CueLimits {
  std::optional<int> line_width;  // columns
  std::optional<int> line_count;
  std::optional<double> duration;
  // Any of these has the cues cut for reading, and not segment by segment.
  std::optional<double> min_duration;
  std::optional<double> reading_speed;  // characters a second
  std::optional<double> min_gap;
  std::optional<SpeakerLabels> labels;

  bool is_for_reading() const { return min_duration || reading_speed || min_gap || labels; }
};

// From a JSON object of options. Those that are given go before the style's for the language.
CueLimits read_cue_limits(const nlohmann::json& options, const std::string& language);

// The one with most text.
std::string language_of(std::span<const Segment> segments);

}  // namespace harken
