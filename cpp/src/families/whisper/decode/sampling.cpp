#include "families/whisper/decode/sampling.h"

#include <cmath>

namespace harken {

void Sampling::choose(std::span<const Distribution> next) {
  // The samples share one slot for the prompt, and fork at the first token.
  if (live_.front().hypothesis.tokens.empty()) {
    while (std::ssize(live_) < settings_.width) {
      live_.push_back(
          {{}, live_.front().processors, live_.front().slot->fork(), live_.front().attention});
    }
  }
  for (size_t i = 0; i < live_.size(); ++i) {
    const Distribution& distribution = next[std::min(i, next.size() - 1)];
    const int token = draw(distribution);
    append(live_[i], {token, distribution.logprob(token), live_[i].attention});
    if (live_[i].hypothesis.ending != Ending::open) ended_.push_back(live_[i].hypothesis);
  }
  std::erase_if(
      live_, [](const Sequence& sequence) { return sequence.hypothesis.ending != Ending::open; });
}

// Weighted reservoir sampling, which takes one pass over the logits. The generator's bits are used
// directly, since the standard distributions differ between libraries.
int Sampling::draw(const Distribution& next) {
  if (settings_.temperature == 0) return next.best;
  const float peak = next.logits[next.best];
  const float negligible = peak - 16 * settings_.temperature;
  int chosen = next.best;
  double total = 0;
  for (int token = 0; token < std::ssize(next.logits); ++token) {
    if (next.logits[token] < negligible) continue;
    const double weight = std::exp((next.logits[token] - peak) / settings_.temperature);
    total += weight;
    if (static_cast<double>(random_() >> 11) * 0x1p-53 * total < weight) chosen = token;
  }
  return chosen;
}

}  // namespace harken
