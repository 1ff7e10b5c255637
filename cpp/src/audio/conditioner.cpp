#include "audio/conditioner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "base/error.h"

namespace harken {
namespace {

// Far above any recording, and low enough that no later sum of squares overflows.
constexpr float kMaxSample = 1e10F;
// Unrelated channels correlate a little by chance, which must not flip their signs back and forth.
constexpr double kOppositeCorrelation = -0.5;

double dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

void Conditioner::push(const AudioBlock& block, std::vector<float>& output) {
  if (resampler_.rate() != block.rate) {
    flush(output);
    resampler_ = Resampler(block.rate);
  }
  check(block);
  seconds_ += static_cast<double>(block.frames()) / block.rate;
  if (channel_ && *channel_ >= block.channels) {
    mono_.assign(block.frames(), 0);
  } else if (channel_ || block.channels == 1) {
    resampler_.push(block.channel(channel_.value_or(0)), output);
    return;
  } else {
    mix(block);
  }
  resampler_.push(mono_, output);
}

void Conditioner::flush(std::vector<float>& output) {
  resampler_.flush(output);
  resampler_ = Resampler(kSampleRate);
}

void Conditioner::check(const AudioBlock& block) const {
  if (block.channels < 1 || block.channels > kMaxChannels) {
    throw Error(ErrorKind::audio, "the audio has " + std::to_string(block.channels) +
                                      " channels; the limit is " + std::to_string(kMaxChannels));
  }
  const auto bad = std::ranges::find_if(
      block.samples, [](float sample) { return !(std::abs(sample) <= kMaxSample); });
  if (bad == block.samples.end()) return;
  const size_t frame = (bad - block.samples.begin()) % block.frames();
  const std::string value = std::isnan(*bad)   ? "NaN"
                            : std::isinf(*bad) ? "infinite"
                                               : "out of range";
  throw Error(ErrorKind::audio,
              "the sample at " +
                  std::to_string(seconds_ + static_cast<double>(frame) / block.rate) + " s is " +
                  value + "; samples must be finite, with full scale at 1");
}

// A plain average cancels channels that are wired in opposite phase, so those are inverted first.
void Conditioner::mix(const AudioBlock& block) {
  signs_.resize(block.channels, 1);
  std::vector<double> energies(block.channels);
  for (int c = 0; c < block.channels; ++c) energies[c] = dot(block.channel(c), block.channel(c));
  const int loudest = static_cast<int>(std::ranges::max_element(energies) - energies.begin());

  mono_.assign(block.frames(), 0);
  for (int c = 0; c < block.channels; ++c) {
    const std::span<const float> channel = block.channel(c);
    const double agreement = signs_[c] * signs_[loudest] * dot(channel, block.channel(loudest));
    if (agreement < kOppositeCorrelation * std::sqrt(energies[c] * energies[loudest])) {
      signs_[c] = -signs_[c];
    }
    const float gain = signs_[c] / static_cast<float>(block.channels);
    for (size_t i = 0; i < channel.size(); ++i) mono_[i] += gain * channel[i];
  }
}

}  // namespace harken
