#include "families/whisper/anchors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text/words.h"

namespace harken {
namespace {

constexpr double kAttentionFrameSeconds = 0.02;

float attention_near(std::span<const float> attention, int frame, int reach) {
  return std::reduce(attention.begin() + std::max(frame - reach, 0),
                     attention.begin() + std::min<ptrdiff_t>(frame + reach + 1, std::ssize(attention)));
}

}  // namespace

std::vector<int> best_ordered_columns(std::span<const float> scores, int rows, int columns) {
  std::vector<float> totals(scores.begin(), scores.end());
  for (int row = 1; row < rows; ++row) {
    const float* above = &totals[(row - 1) * columns];
    float best = above[0];
    for (int column = 0; column < columns; ++column) {
      best = std::max(best, above[column]);
      totals[row * columns + column] += best;
    }
  }
  std::vector<int> path(rows);
  for (int row = rows - 1, last = columns - 1; row >= 0; --row) {
    const float* line = &totals[row * columns];
    path[row] = last = static_cast<int>(std::max_element(line, line + last + 1) - line);
  }
  return path;
}

std::optional<std::vector<double>> anchor_tokens(const Bundle& bundle, const Hypothesis& hypothesis,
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
  for (const WordSpan& word : words) {
    for (int i = word.first_spoken; i < word.end_spoken; ++i) spoken.push_back(i);
  }

  const TimeSpan span = audio.time();
  const int frames = std::clamp(static_cast<int>((span.end - span.start) / kAttentionFrameSeconds), 1,
                                static_cast<int>(attention.front().size()));
  constexpr int kSmoothing = 2;
  std::vector<float> scores;
  scores.reserve(spoken.size() * frames);
  for (const int token : spoken) {
    for (int frame = 0; frame < frames; ++frame) {
      scores.push_back(std::sqrt(attention_near(attention[token], frame, kSmoothing)));
    }
  }
  const std::vector<int> path = best_ordered_columns(scores, static_cast<int>(spoken.size()), frames);

  constexpr int kNear = 10;
  constexpr float kLeastFocus = 0.15F;
  constexpr double kFastestWord = 0.08;  // seconds
  float focus = 0;
  for (size_t i = 0; i < path.size(); ++i) focus += attention_near(attention[spoken[i]], path[i], kNear);
  if (focus < kLeastFocus * static_cast<float>(path.size()) ||
      (path.back() - path.front()) * kAttentionFrameSeconds < kFastestWord * static_cast<double>(std::ssize(words) - 2)) {
    return std::nullopt;
  }

  std::vector<double> anchors(ids.size(), span.start + path.front() * kAttentionFrameSeconds);
  for (size_t i = 0; i < path.size(); ++i) {
    std::fill(anchors.begin() + spoken[i], anchors.end(), span.start + path[i] * kAttentionFrameSeconds);
  }
  return anchors;
}

}  // namespace harken
