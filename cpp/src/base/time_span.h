#pragma once

#include <algorithm>

namespace harken {

// In seconds.
struct TimeSpan {
  double start;
  double end;
};

// If the two do not overlap, minus the gap between them.
inline double shared_seconds(TimeSpan a, TimeSpan b) {
  return std::min(a.end, b.end) - std::max(a.start, b.start);
}

}  // namespace harken
