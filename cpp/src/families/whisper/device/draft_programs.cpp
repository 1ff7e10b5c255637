#include "families/whisper/device/draft_programs.h"

#include <algorithm>
#include <utility>

namespace harken::device {
namespace {

constexpr int kBeams = DraftNetwork::kMaxBeams;
constexpr int kSize = DrafterShape::kSize;
constexpr int kKeys = DrafterShape::kHeads * DrafterShape::kKeySize;
constexpr int kAttentionFrames = DrafterShape::kAttentionFrames;

}  // namespace

DraftPrograms::DraftPrograms(Runner& runner, std::mutex& mutex, DrafterShape shape,
                             std::span<const float> states, int width)
    : runner_(runner),
      mutex_(mutex),
      shape_(std::move(shape)),
      hidden_(width),
      logits_(kBeams * shape_.classes) {
  if (!shape_.listens) return;
  const int encoder_frames = static_cast<int>(states.size()) / width;
  frames_ = encoder_frames / 2;
  features_.resize(frames_ * kSize);
  keys_.resize(frames_ * kKeys);
  const std::scoped_lock lock(mutex_);
  runner_.run({.program = "drafter-audio-" + shape_.checksum,
               .frames = encoder_frames,
               .inputs = {{"states", {1, encoder_frames, width}, states.data()}},
               .outputs = {{"features", {frames_, kSize}, features_.data()},
                           {"keys", {frames_, kKeys}, keys_.data()}}});
}

// The step program also computes the initial state, which saves one device call per draft.
DraftNetwork::Beam DraftPrograms::begin(std::span<const float> hidden, int token_class,
                                        int encoder_frame) {
  std::ranges::copy(hidden, hidden_.begin());
  from_hidden_ = hidden.empty() ? 0 : 1;
  return {.token_class = token_class, .frame = encoder_frame / 2};
}

int DraftPrograms::origin(const Beam& beam) const {
  return std::min(beam.frame, frames_ - 1) - DrafterShape::kAttentionLookback;
}

// The Neural Engine has no gather, so the host cuts out each beam's frames.
void DraftPrograms::gather_reach(std::span<const Beam> beams) {
  near_features_.assign(kBeams * kAttentionFrames * kSize, 0);
  near_keys_.assign(kBeams * kAttentionFrames * kKeys, 0);
  mask_.assign(kBeams * kAttentionFrames, kMasked);
  for (int b = 0; b < std::ssize(beams); ++b) {
    const int first = std::max(origin(beams[b]), 0);
    const int count = std::min(origin(beams[b]) + kAttentionFrames, frames_) - first;
    const int place = b * kAttentionFrames + first - origin(beams[b]);
    std::copy_n(&features_[first * kSize], count * kSize, &near_features_[place * kSize]);
    std::copy_n(&keys_[first * kKeys], count * kKeys, &near_keys_[place * kKeys]);
    std::fill_n(&mask_[place], count, 0.0F);
  }
}

std::span<const float> DraftPrograms::advance(std::span<Beam> beams) {
  std::array<int32_t, kBeams> classes{};
  std::array<float, kBeams * kSize> states{};
  std::array<float, kBeams * kSize> new_states{};
  std::array<float, kBeams * kAttentionFrames> pointer{};
  for (size_t b = 0; b < beams.size(); ++b) {
    classes[b] = beams[b].token_class;
    std::ranges::copy(beams[b].state, &states[b * kSize]);
  }
  Run run{.program = "drafter-" + shape_.checksum,
          .inputs = {{"classes", {kBeams}, classes.data()},
                     {"states", {kBeams, kSize}, states.data()},
                     {"hidden", {1, std::ssize(hidden_)}, hidden_.data()},
                     {"from_hidden", {1}, &from_hidden_}},
          .outputs = {{"logits", {kBeams, shape_.classes}, logits_.data()},
                      {"new_states", {kBeams, kSize}, new_states.data()}}};
  if (shape_.listens) {
    gather_reach(beams);
    run.inputs.push_back({"features", {kBeams, kAttentionFrames, kSize}, near_features_.data()});
    run.inputs.push_back({"keys", {kBeams, kAttentionFrames, kKeys}, near_keys_.data()});
    run.inputs.push_back({"mask", {kBeams, 1, kAttentionFrames}, mask_.data()});
    run.outputs.push_back({"pointer", {kBeams, 1, kAttentionFrames}, pointer.data()});
  }
  {
    const std::scoped_lock lock(mutex_);
    runner_.run(run);
  }
  from_hidden_ = 0;

  for (size_t b = 0; b < beams.size(); ++b) {
    std::copy_n(&new_states[b * kSize], kSize, beams[b].state.begin());
    if (!shape_.listens) continue;
    const float* scores = &pointer[b * kAttentionFrames];
    const auto peak =
        static_cast<int>(std::max_element(scores, scores + kAttentionFrames) - scores);
    beams[b].frame = std::max(origin(beams[b]) + peak, 0);
  }
  return std::span(logits_).first(beams.size() * shape_.classes);
}

}  // namespace harken::device
