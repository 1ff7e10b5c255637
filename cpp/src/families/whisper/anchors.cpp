#include "families/whisper/anchors.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "audio/speech_map.h"
#include "families/whisper/frames.h"
#include "text/words.h"

namespace harken {
namespace {

float attention_near(std::span<const float> attention, int frame, int reach) {
  return std::reduce(
      attention.begin() + std::max(frame - reach, 0),
      attention.begin() + std::min<ptrdiff_t>(frame + reach + 1, std::ssize(attention)));
}

// A sentence's first word attends to where speech resumes, even if Whisper goes on to skip that
// speech. The word belongs with those that follow it.
void keep_openings_with_their_sentences(std::span<const WordSpan> words, const AudioSpan& audio,
                                        std::span<double> anchors) {
  const auto has_punctuation = [](const WordSpan& word) { return word.end > word.end_spoken; };
  const auto frame = [&](int token) { return voice_frames(anchors[token] - audio.time().start); };
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const WordSpan& word = words[i];
    if (has_punctuation(word) || word.end - word.first > 1 ||
        (i > 0 && !has_punctuation(words[i - 1])))
      continue;
    const int next = words[i + 1].first_spoken;
    if (audio.map().seconds(frame(word.first), frame(next)) >= kPhrase) {
      std::ranges::fill(anchors.first(next).subspan(word.first), anchors[next] - kSyllable);
    }
  }
}

}  // namespace

std::vector<int> best_ordered_columns(std::span<const float> scores, std::span<const int> steps,
                                      int columns) {
  constexpr float kUnreachable = -std::numeric_limits<float>::infinity();
  const int rows = static_cast<int>(steps.size());
  std::vector<float> totals(scores.begin(), scores.end());
  for (int row = 1; row < rows; ++row) {
    const float* above = &totals[(row - 1) * columns];
    float best = kUnreachable;
    for (int column = 0; column < columns; ++column) {
      if (column >= steps[row]) best = std::max(best, above[column - steps[row]]);
      totals[row * columns + column] += best;
    }
  }
  std::vector<int> path(rows);
  for (int row = rows - 1, last = columns - 1; row >= 0; --row) {
    const float* line = &totals[row * columns];
    path[row] = static_cast<int>(std::max_element(line, line + last + 1) - line);
    last = std::max(0, path[row] - steps[row]);
  }
  return path;
}

std::optional<std::vector<double>> anchor_tokens(const WhisperBundle& bundle,
                                                 const Hypothesis& hypothesis,
                                                 const AudioSpan& audio) {
  std::vector<int> ids;
  std::vector<std::span<const float>> attention;
  for (const DecodedToken& token : hypothesis.tokens) {
    if (!bundle.vocabulary().is_text(token.id)) continue;
    ids.push_back(token.id);
    attention.emplace_back(token.attention->mean);
  }
  if (ids.empty()) return std::vector<double>();
  // Punctuation attends to pauses and to later words.
  const std::vector<WordSpan> words = split_words(bundle.tokenizer(), ids);
  std::vector<int> spoken;
  std::vector<int> steps;
  for (const WordSpan& word : words) {
    for (int i = word.first_spoken; i < word.end_spoken; ++i) {
      spoken.push_back(i);
      steps.push_back(i == word.first_spoken ? kFastestWordFrames : 0);
    }
  }

  const TimeSpan span = audio.time();
  const int frames = std::clamp(static_cast<int>((span.end - span.start) / kFrameSeconds), 1,
                                static_cast<int>(attention.front().size()));
  constexpr int kSmoothing = 2;  // frames on each side, since single frames flicker
  std::vector<float> scores;
  scores.reserve(spoken.size() * frames);
  for (const int token : spoken) {
    for (int frame = 0; frame < frames; ++frame) {
      scores.push_back(std::sqrt(attention_near(attention[token], frame, kSmoothing)));
    }
  }
  const std::vector<int> path = best_ordered_columns(scores, steps, frames);

  // The mean share of attention within half a word of the path. Real alignment heads give far more.
  constexpr float kLeastFocus = 0.15F;
  constexpr int kNear = static_cast<int>(kWord / 2 / kFrameSeconds);
  float focus = 0;
  for (size_t i = 0; i < path.size(); ++i)
    focus += attention_near(attention[spoken[i]], path[i], kNear);
  if (focus < kLeastFocus * static_cast<float>(path.size())) return std::nullopt;

  std::vector<double> anchors(ids.size(), span.start + path.front() * kFrameSeconds);
  for (size_t i = 0; i < path.size(); ++i) {
    std::fill(anchors.begin() + spoken[i], anchors.end(), span.start + path[i] * kFrameSeconds);
  }
  keep_openings_with_their_sentences(words, audio, anchors);
  return anchors;
}

}  // namespace harken
