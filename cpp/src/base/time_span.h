#pragma once

namespace harken {

// In seconds.
struct TimeSpan {
  double start;
  double end;
};

}  // namespace harken
