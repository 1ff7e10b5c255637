#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "families/whisper/model.h"
#include "families/whisper/tools/teacher_forcing.h"
#include "options/options.h"

namespace harken {

// What a model wrote for a window, with the states that a student learns from.
struct Label {
  std::string language;
  std::shared_ptr<const EncodedAudio> audio;  // with its states
  std::vector<int> tokens;                    // after the prompt, with the end token
  Predictions predictions;                    // without the logits
};

// Decodes windows of up to 30 s as one batch, and encodes each only once. A window gets no label
// unless one greedy search gives it sound text that covers its speech.
std::vector<std::optional<Label>> label_windows(WhisperModel& model, Options options,
                                                std::span<const std::span<const float>> windows,
                                                Call& call);

}  // namespace harken
