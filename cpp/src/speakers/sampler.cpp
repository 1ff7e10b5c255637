#include "speakers/sampler.h"

#include <utility>

namespace harken {

std::vector<VoiceSample> VoiceSampler::sample(const AudioSpan& audio,
                                              std::span<const SpeechExcerpt> excerpts) {
  std::vector<std::span<const float>> inputs;
  inputs.reserve(excerpts.size());
  for (const SpeechExcerpt& excerpt : excerpts) {
    inputs.push_back(
        audio.samples.subspan(excerpt.begin - audio.start, excerpt.end - excerpt.begin));
    bandwidth_.add(inputs.back());
  }
  std::vector<std::vector<float>> embeddings = embedder_.embed(inputs, false);
  // Above a telephone's band there are only the line's artefacts. They are the same throughout a
  // call, but would make a person unlike their own voice from elsewhere.
  std::vector<std::vector<float>> for_naming(inputs.size());
  if (names_ && bandwidth_.is_narrowband() && !embedder_.is_resemblyzer()) {
    for_naming = embedder_.embed(inputs, true);
  }
  std::vector<VoiceSample> samples;
  for (size_t i = 0; i < excerpts.size(); ++i) {
    if (embeddings[i].empty()) continue;
    const TimeSpan time = excerpts[i].own;
    const double evidence = (time.end - time.start) * inputs[i].size() / embedder_.excerpt_length();
    samples.push_back(
        {time, static_cast<float>(evidence), std::move(embeddings[i]), std::move(for_naming[i])});
  }
  return samples;
}

}  // namespace harken
