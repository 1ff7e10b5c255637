#pragma once

#include "audio/source.h"
#include "backend/network.h"

namespace harken {

// Where to cut a long recording into parts that are transcribed separately: the time within `block`
// of its longest pause, or of its lowest voice-activity score if it has none.
double find_split(const AudioBlock& block, Network& voice_activity);

}  // namespace harken
