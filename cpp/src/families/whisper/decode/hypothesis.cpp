#include "families/whisper/decode/hypothesis.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/kernels.h"

namespace harken {

void Attention::average(size_t heads) {
  constexpr float kNegligible = 6;  // below the peak
  const int frames = static_cast<int>(scores.size() / heads);
  mean.assign(frames, 0);
  for (size_t head = 0; head < heads; ++head) {
    const float* row = scores.data() + head * frames;
    const float peak = kernels::best().maximum(row, frames);
    const float share = 1 / kernels::best().sum_exp(row, frames, peak) / static_cast<float>(heads);
    for (int f = 0; f < frames; ++f) {
      if (row[f] > peak - kNegligible) mean[f] += share * std::exp(row[f] - peak);
    }
  }
}

int Attention::peak_frame() const {
  return static_cast<int>(std::ranges::max_element(mean) - mean.begin());
}

bool ends_in_loop(std::span<const DecodedToken> written, const Vocabulary& vocabulary) {
  constexpr int kLoopRepeats = 4;
  constexpr int kLoopTokens = 40;
  if (std::ssize(written) < kLoopTokens) return false;
  thread_local std::vector<int> text;
  text.clear();
  for (const DecodedToken& token : written) {
    if (vocabulary.is_text(token.id)) text.push_back(token.id);
  }
  for (int period = 1; period * kLoopRepeats <= std::ssize(text); ++period) {
    const int span = std::max(period * kLoopRepeats, kLoopTokens);
    if (span <= std::ssize(text) &&
        std::equal(text.rbegin() + period, text.rbegin() + span, text.rbegin())) {
      return true;
    }
  }
  return false;
}

}  // namespace harken
