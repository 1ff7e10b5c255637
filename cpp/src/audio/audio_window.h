#pragma once

#include <cstdint>
#include <vector>

#include "audio/audio_span.h"

namespace harken {

constexpr int kWindowSeconds = 30;  // the most that a model takes at once

// A place in a window where part of a pause was cut out.
struct Splice {
  int frame;
  int64_t start;  // the sample, on the recording's clock, with which the window goes on
};

struct AudioWindow {
  int64_t start = 0;  // in samples, on the recording's clock
  std::vector<float> samples;
  std::vector<float> speech;  // voice-activity scores
  // Samples at the end that the next window repeats, because there was no pause to cut at.
  int overlap = 0;
  // Whether it was cut for its length, so that a sentence may go on in the next window.
  bool is_continued = false;
  bool is_first = false;  // of its recording
  std::vector<Splice> splices;

  // Its times run on from `start`, as if there were no splices.
  AudioSpan span() const { return {start, samples, speech}; }

  // The audio between the splices, each at its true time.
  std::vector<AudioSpan> parts() const {
    std::vector<AudioSpan> parts;
    Splice from{0, start};
    for (size_t i = 0; i <= splices.size(); ++i) {
      const Splice to = i < splices.size() ? splices[i] : Splice{span().frames(), 0};
      parts.push_back(span().part(from.frame, to.frame));
      parts.back().start = from.start;
      from = to;
    }
    return parts;
  }
};

}  // namespace harken
