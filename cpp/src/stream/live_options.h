#pragma once

#include <optional>
#include <string_view>

#include "transcribe/options.h"

namespace harken {

// What a stream has beside a transcription's options. docs/live.md explains each.
struct LiveOptions {
  int sample_rate = 16000;
  int channels = 1;
  std::optional<double> update_interval;  // follows the time of a pass if empty
  double end_silence = 0.6;
  double max_backlog = 600;
};

LiveOptions parse_live_options(std::string_view json);
// A transcription's options with a stream's defaults. Refuses those that a stream cannot follow.
Options parse_stream_options(std::string_view json);

}  // namespace harken
