#include "audio/voice_activity.h"

#include <algorithm>
#include <cmath>

namespace harken {
namespace {

constexpr int kContext = 64;  // samples carried over from the previous frame
constexpr int kRow = kContext + VoiceActivity::kFrame;
constexpr int kStateSize = 128;

}  // namespace

VoiceActivity::Sequence::Sequence()
    : context_(kContext), inputs_{{}, {{1, 1, kStateSize}, std::vector<float>(kStateSize)}} {
  inputs_.push_back(inputs_.back());
}

void VoiceActivity::Sequence::add(std::span<const float> frame, float gain) {
  std::vector<float>& rows = inputs_[0].values;
  rows.resize(rows.size() + kRow);
  std::ranges::transform(frame, std::ranges::copy(context_, rows.end() - kRow).out,
                         [gain](float sample) { return gain * sample; });
  context_.assign(rows.end() - kContext, rows.end());
}

std::vector<float> VoiceActivity::Sequence::score(Network& network) {
  Tensor& frames = inputs_[0];
  if (frames.values.empty()) return {};
  frames.shape = {std::ssize(frames.values) / kRow, kRow};
  std::vector<Tensor> outputs = network.run(inputs_);
  frames.values.clear();
  inputs_[1] = std::move(outputs.at(1));
  inputs_[2] = std::move(outputs.at(2));
  return std::move(outputs[0].values);
}

VoiceActivity::VoiceActivity(Network& network, double threshold)
    : network_(network), threshold_(static_cast<float>(threshold)) {}

float VoiceActivity::gain_for(std::span<const float> frame) {
  constexpr float kTargetPeak = 0.05F;
  // 1 dB a second, so that the background of an ordinary pause is not amplified.
  constexpr float kDecay = 0.9963F;
  recent_peak_ = std::max(recent_peak_ * kDecay, peak_of(frame));
  return recent_peak_ < kInaudible ? 1 : kTargetPeak / recent_peak_;
}

void VoiceActivity::score(std::span<const float> samples, std::vector<float>& probabilities) {
  std::vector<size_t> quiet_frames;
  for (size_t first = 0; first < samples.size(); first += kFrame) {
    const auto frame = samples.subspan(first, std::min<size_t>(kFrame, samples.size() - first));
    plain_.add(frame, 1);
    if (const float gain = gain_for(frame); gain > 1) {
      amplified_.add(frame, gain);
      quiet_frames.push_back(first / kFrame);
    }
  }
  std::vector<float> scores = plain_.score(network_);
  const std::vector<float> amplified = amplified_.score(network_);
  for (size_t i = 0; i < quiet_frames.size(); ++i) {
    float& score = scores.at(quiet_frames[i]);
    score = std::max(score, amplified.at(i));
  }
  for (const float score : scores) {
    const float speech = score * (1 - threshold_);
    probabilities.push_back(speech / (speech + (1 - score) * threshold_));
  }
}

float peak_of(std::span<const float> samples) {
  float peak = 0;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  return peak;
}

}  // namespace harken
