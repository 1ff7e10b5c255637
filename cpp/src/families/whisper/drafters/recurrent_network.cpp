#include "families/whisper/drafters/recurrent_network.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harken {
namespace {

constexpr int kSize = DrafterWeights::kSize;
constexpr int kHeads = DrafterWeights::kHeads;
constexpr int kKeySize = DrafterWeights::kKeySize;
constexpr int kAttentionFrames = DrafterWeights::kAttentionFrames;

void apply(const kernels::Linear& layer, std::span<const float> input, std::vector<float>& output,
           const float* residual = nullptr) {
  const int rows = static_cast<int>(input.size()) / layer.depth;
  output.resize(static_cast<size_t>(rows) * layer.columns);
  kernels::apply(layer, input.data(), rows, residual, output.data(), kernels::best(),
                 kernels::CallingThread());
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float quick_tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

}  // namespace

RecurrentNetwork::RecurrentNetwork(const DrafterWeights& weights, std::span<const float> states)
    : weights_(weights) {
  if (weights.listens) listen(states);
}

void RecurrentNetwork::listen(std::span<const float> states) {
  const size_t width = weights_.audio.depth;
  frames_ = static_cast<int>(states.size() / width / 2);
  std::vector<float> input(frames_ * width);
  for (int f = 0; f < frames_; ++f) {
    const float* pair = &states[2 * f * width];
    for (size_t d = 0; d < width; ++d) {
      input[f * width + d] =
          ((pair[d] + pair[width + d]) / 2 - weights_.audio_mean[d]) * weights_.audio_scale[d];
    }
  }
  apply(weights_.audio, input, features_);

  std::vector<float> convolved;
  for (int dilation = 1; const kernels::Linear& convolution : weights_.convolutions) {
    input.assign(3 * features_.size(), 0);
    for (int f = 0; f < frames_; ++f) {
      for (int tap = 0; tap < 3; ++tap) {
        const int source = f + (tap - 1) * dilation;
        if (source < 0 || source >= frames_) continue;
        std::copy_n(&features_[source * kSize], kSize, &input[(3 * f + tap) * kSize]);
      }
    }
    apply(convolution, input, convolved, features_.data());
    features_.swap(convolved);
    dilation *= 2;
  }
  for (int f = 0; f < frames_; ++f) {
    kernels::best().layer_norm(&features_[f * kSize], weights_.feature_gain.data(),
                               weights_.feature_bias.data(), kSize, &features_[f * kSize]);
  }
  apply(weights_.keys, features_, keys_);
}

RecurrentNetwork::Beam RecurrentNetwork::begin(std::span<const float> hidden, int token_class,
                                               int encoder_frame) {
  Beam beam{.token_class = token_class, .frame = encoder_frame / 2};
  if (hidden.empty()) return beam;
  // Normalised without gain or bias, as in training.
  const auto size = static_cast<float>(hidden.size());
  const float mean = std::reduce(hidden.begin(), hidden.end()) / size;
  const float squares = std::transform_reduce(hidden.begin(), hidden.end(), hidden.begin(), 0.0F);
  const float scale = 1 / std::sqrt(std::max(squares / size - mean * mean, 0.0F) + 1e-5F);
  joined_.resize(hidden.size());
  std::ranges::transform(hidden, joined_.begin(), [=](float x) { return (x - mean) * scale; });
  apply(weights_.initial, joined_, states_);
  std::ranges::transform(states_, beam.state.begin(), quick_tanh);
  return beam;
}

// A gated recurrent unit, with its gates in PyTorch's order: reset, update, new.
void RecurrentNetwork::update_states(std::span<Beam> beams) {
  embeddings_.resize(beams.size() * kSize);
  states_.resize(beams.size() * kSize);
  for (size_t b = 0; b < beams.size(); ++b) {
    weights_.embed(beams[b].token_class, &embeddings_[b * kSize]);
    std::ranges::copy(beams[b].state, &states_[b * kSize]);
  }
  apply(weights_.input_gates, embeddings_, input_gates_);
  apply(weights_.state_gates, states_, state_gates_);
  for (size_t b = 0; b < beams.size(); ++b) {
    const float* x = &input_gates_[b * 3 * kSize];
    const float* h = &state_gates_[b * 3 * kSize];
    for (int d = 0; d < kSize; ++d) {
      const float reset = sigmoid(x[d] + h[d]);
      const float update = sigmoid(x[kSize + d] + h[kSize + d]);
      const float fresh = quick_tanh(x[2 * kSize + d] + reset * h[2 * kSize + d]);
      states_[b * kSize + d] = beams[b].state[d] = fresh + update * (beams[b].state[d] - fresh);
    }
  }
}

// Each head's query is followed by a bias for each relative position. The first head's peak is
// where the next token is spoken, and becomes the beam's frame.
void RecurrentNetwork::attend(Beam& beam, const float* query, float* attended) const {
  const int origin = std::min(beam.frame, frames_ - 1) - DrafterWeights::kAttentionLookback;
  const int first = std::max(origin, 0);
  const int count = std::min(origin + kAttentionFrames, frames_) - first;
  for (int head = 0; head < kHeads;
       ++head, query += kKeySize + kAttentionFrames, attended += kSize) {
    std::array<float, kAttentionFrames> scores;
    for (int i = 0; i < count; ++i) {
      const float* key = &keys_[((first + i) * kHeads + head) * kKeySize];
      scores[i] = std::transform_reduce(query, query + kKeySize, key, 0.0F) / 8 +
                  query[kKeySize + first + i - origin];
    }
    const auto peak = std::max_element(scores.begin(), scores.begin() + count);
    if (head == 0) beam.frame = first + static_cast<int>(peak - scores.begin());
    const float share = 1 / kernels::best().sum_exp(scores.data(), count, *peak);
    std::fill_n(attended, kSize, 0.0F);
    for (int i = 0; i < count; ++i) {
      constexpr float kNegligible = 9;
      if (scores[i] < *peak - kNegligible) continue;
      const float weight = share * std::exp(scores[i] - *peak);
      const float* feature = &features_[(first + i) * kSize];
      for (int d = 0; d < kSize; ++d) attended[d] += weight * feature[d];
    }
  }
}

std::span<const float> RecurrentNetwork::advance(std::span<Beam> beams) {
  update_states(beams);
  const size_t depth = weights_.mix.depth;
  joined_.resize(beams.size() * depth);
  if (weights_.listens) apply(weights_.query, states_, queries_);
  for (size_t b = 0; b < beams.size(); ++b) {
    std::ranges::copy(beams[b].state, &joined_[b * depth]);
    if (weights_.listens) {
      attend(beams[b], &queries_[b * weights_.query.columns], &joined_[b * depth + kSize]);
    }
  }
  apply(weights_.mix, joined_, mixed_);
  apply(weights_.project, mixed_, projected_);
  apply(weights_.output, projected_, logits_);
  return logits_;
}

}  // namespace harken
