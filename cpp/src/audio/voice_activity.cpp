#include "audio/voice_activity.h"

#include <algorithm>

namespace harken {
namespace {

constexpr int kContext = 64;  // samples carried over from the previous frame
constexpr int kStateSize = 128;

}  // namespace

VoiceActivity::VoiceActivity(Network& network)
    : network_(network),
      context_(kContext),
      inputs_(3, Tensor{{1, 1, kStateSize}, std::vector<float>(kStateSize)}) {}

void VoiceActivity::score(std::span<const float> samples, std::vector<float>& probabilities) {
  const int64_t frames = (std::ssize(samples) + kFrame - 1) / kFrame;
  if (frames == 0) return;
  Tensor& input = inputs_[0];
  input.shape = {frames, kContext + kFrame};
  input.values.assign(frames * (kContext + kFrame), 0);
  for (auto row = input.values.begin(); !samples.empty(); row += kContext + kFrame) {
    const size_t count = std::min<size_t>(kFrame, samples.size());
    std::copy_n(samples.begin(), count, std::ranges::copy(context_, row).out);
    std::copy_n(row + kFrame, kContext, context_.begin());
    samples = samples.subspan(count);
  }
  std::vector<Tensor> outputs = network_.run(inputs_);
  probabilities.insert(probabilities.end(), outputs.at(0).values.begin(), outputs[0].values.end());
  inputs_[1] = std::move(outputs.at(1));
  inputs_[2] = std::move(outputs.at(2));
}

}  // namespace harken
