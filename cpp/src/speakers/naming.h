#pragma once

#include <span>
#include <string>
#include <vector>

#include "speakers/comparison.h"
#include "speakers/known_voice.h"

namespace harken {

// A name for each of the recording's voices, or an empty one for a stranger. No name is given
// twice. A stream passes the names that the voices had `before`, which need less to stay than to be
// given.
std::vector<std::string> name_voices(std::span<const Voice> voices, const VoiceScale& scale,
                                     std::span<const KnownVoice> known,
                                     std::span<const std::string> before = {});
// With a scale for each voice, since only one side of a call may be narrowband.
std::vector<std::string> name_voices(std::span<const Voice> voices,
                                     std::span<const VoiceScale> scales,
                                     std::span<const KnownVoice> known,
                                     std::span<const std::string> before = {});

}  // namespace harken
