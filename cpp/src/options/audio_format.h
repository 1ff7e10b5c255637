#pragma once

#include <cmath>

#include "audio/conditioner.h"
#include "options/option_value.h"

namespace harken {

// The rate and channel count that a caller gives for raw samples, checked.
inline AudioFormat read_audio_format(const nlohmann::json& rate, const nlohmann::json& channels) {
  const std::string rate_name = "sample_rate";
  const OptionValue given_rate{rate_name, rate};
  const auto hertz = given_rate.number<double>(Resampler::kMinRate, Resampler::kMaxRate);
  if (hertz != std::floor(hertz)) given_rate.refuse("a whole number");
  return {static_cast<int>(hertz),
          OptionValue{"channels", channels}.number(1, Conditioner::kMaxChannels)};
}

}  // namespace harken
