#pragma once

#include <functional>
#include <string>
#include <vector>

#include "audio/source.h"
#include "model/model.h"
#include "options/options.h"
#include "speakers/sampler.h"

namespace harken {

// The first 30 s of a known speaker's recording, for the options.
std::vector<float> read_known_speaker(AudioSource& source);

// Opens the networks that the options name, and measures the known speakers. A sample that is
// silent, too short or of several voices is an audio error.
SpeakerSetup prepare_speakers(Model& model, const Options& options,
                              const std::function<void()>& yield);

}  // namespace harken
