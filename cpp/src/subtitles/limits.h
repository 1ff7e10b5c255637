#pragma once

#include "options/options.h"

namespace harken {

struct CueLimits {
  std::optional<int> line_width;  // columns
  std::optional<int> line_count;
  std::optional<double> duration;
  std::optional<double> min_duration;
  std::optional<double> reading_speed;  // characters a second
  std::optional<double> min_gap;
  std::optional<std::string> labels;

  // Otherwise each segment has as few cues as fit, which last as long as their speech.
  bool is_for_reading() const { return min_duration || reading_speed || min_gap || labels; }
  bool operator==(const CueLimits&) const = default;
};

// The options that are given go before those of their style for the language.
CueLimits cue_limits(const Options& options, const std::string& language);

}  // namespace harken
