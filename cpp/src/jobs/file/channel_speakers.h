#pragma once

// For a recording with one speaker on each channel. A segment's speaker has its channel's number,
// and each channel's segments are in time order.

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "audio/envelope.h"
#include "model/model.h"
#include "speakers/diarizer.h"
#include "transcript/transcript.h"

namespace harken {

// Removes the words that leaked from one channel into another, and returns how many.
size_t remove_leaks(Model& model, std::span<const Envelope* const> envelopes,
                    std::vector<Segment>& segments, const std::function<void()>& yield);

// Names the speakers whose voices are known. There is a diarizer for each channel.
void name_channels(std::deque<Diarizer>& diarizers, std::span<const KnownVoice> known,
                   std::vector<Segment>& segments, const std::function<void()>& yield);

}  // namespace harken
