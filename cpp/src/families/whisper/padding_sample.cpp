#include "families/whisper/padding_sample.h"

#include <algorithm>
#include <functional>

namespace harken {

bool SamplePlan::is_valid() const {
  const auto is_sampled = [this](int other) {
    return std::ranges::binary_search(positions, other);
  };
  const auto hands_on = [this](int position) {
    return position == kWindowFrames - 1 || stand_ins[position] > position;
  };
  return !positions.empty() && positions.front() >= 0 && positions.back() == kWindowFrames - 1 &&
         std::ranges::adjacent_find(positions, std::greater_equal()) == positions.end() &&
         stand_ins.size() == kWindowFrames && std::ranges::all_of(stand_ins, is_sampled) &&
         std::ranges::all_of(positions, hands_on);
}

PaddingSample SamplePlan::sample_after(int frames) const {
  PaddingSample sample{{positions.end() - size_after(frames), positions.end()}};
  if (sample.size() == 0) return sample;
  std::vector<int> counts(kWindowFrames);
  for (const int position : sample.positions) counts[position] = 1;
  for (int position = frames; position < kWindowFrames; ++position) {
    if (counts[position] > 0) continue;  // it is sampled
    int other = stand_ins[position];
    while (other < frames) other = stand_ins[other];
    ++counts[other];
  }
  for (const int position : sample.positions) sample.counts.push_back(counts[position]);
  return sample;
}

int SamplePlan::size_after(int frames) const {
  return static_cast<int>(positions.end() - std::ranges::lower_bound(positions, frames));
}

}  // namespace harken
