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

// Opens the networks that the options name, and reads or measures the known speakers.
SpeakerSetup prepare_speakers(Model& model, const Options& options,
                              const std::function<void()>& yield);

// The name that voices carry if they are measured with these options.
std::string speaker_model_name(Model& model, const Options& options);

// A sample that is silent, too short or of several voices is an audio error. Options that allow one
// speaker only take all its speech for that person's.
KnownVoice measure_voice(Model& model, const Options& options, AudioSource& source,
                         std::function<void()> poll);

}  // namespace harken
