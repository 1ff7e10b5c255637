#pragma once

#include <functional>
#include <span>
#include <vector>

#include "audio/envelope.h"
#include "base/time_span.h"

namespace harken {

struct ChannelWords {
  const Envelope* envelope;
  std::vector<TimeSpan> words;  // in time order
};

// For each word of each channel, whether it leaked there from another. It did if that channel is
// louder, rises and falls with it, and keeps words of its own at that time.
std::vector<std::vector<bool>> find_leaks(std::span<const ChannelWords> channels,
                                          const std::function<void()>& yield);

}  // namespace harken
