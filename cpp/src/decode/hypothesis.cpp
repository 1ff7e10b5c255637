#include "decode/hypothesis.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/kernels.h"

namespace harken {

int attended_frame(const Alignment& alignment, size_t heads) {
  constexpr float kNegligible = 6;  // below the peak
  const int frames = static_cast<int>(alignment->size() / heads);
  std::vector<float> total(frames);
  for (size_t head = 0; head < heads; ++head) {
    const float* scores = alignment->data() + head * frames;
    const float peak = kernels::best().maximum(scores, frames);
    const float share = 1 / kernels::best().sum_exp(scores, frames, peak);
    for (int f = 0; f < frames; ++f) {
      if (scores[f] > peak - kNegligible) total[f] += share * std::exp(scores[f] - peak);
    }
  }
  return static_cast<int>(std::ranges::max_element(total) - total.begin());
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
