#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "audio/source.h"
#include "model/model.h"
#include "options/options.h"
#include "transcript/transcript.h"

namespace harken {

struct Labelled {
  std::vector<Segment> segments;
  std::vector<SpeakerTurn> turns;
  std::vector<std::string> warnings;
};

// Adds speaker labels to segments that were transcribed earlier, with word times. The audio is used
// only to tell the voices apart. `poll` is called about ten times a second, and may throw to
// cancel.
Labelled label_speakers(Model& model, Options options, std::unique_ptr<AudioSource> source,
                        std::vector<Segment> segments, std::function<void()> poll);

}  // namespace harken
