#include "families/whisper/alignment.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "audio/silent_frames.h"
#include "families/whisper/frames.h"
#include "text/words.h"

namespace harken {
namespace {

// Attention reaches a token this many frames before a forced alignment says that it starts.
constexpr int kAttentionLead = 2;
constexpr int kOnsetFrames = 12;
// A silence shorter than this is the closure of a consonant, and no pause.
constexpr int kClosureFrames = 4;

// How strongly each token attends to each frame, relative to the other tokens, over all heads.
std::vector<float> affinities(std::span<const DecodedToken> tokens, size_t heads, int frames) {
  const size_t stride = tokens.front().attention->scores.size() / heads;
  std::vector<float> total(tokens.size() * frames);
  std::vector<float> weights(total.size());
  std::vector<float> squares(frames);
  for (size_t head = 0; head < heads; ++head) {
    std::ranges::fill(squares, 1e-12F);
    for (size_t t = 0; t < tokens.size(); ++t) {
      const float* scores = tokens[t].attention->scores.data() + head * stride;
      float* row = &weights[t * frames];
      const float peak = *std::max_element(scores, scores + frames);
      float sum = 0;
      for (int f = 0; f < frames; ++f) sum += row[f] = std::exp(std::max(scores[f] - peak, -30.0F));
      for (int f = 0; f < frames; ++f) {
        row[f] /= sum;
        squares[f] += row[f] * row[f];
      }
    }
    for (float& square : squares) square = 1 / std::sqrt(square);
    for (size_t t = 0; t < tokens.size(); ++t) {
      for (int f = 0; f < frames; ++f) {
        total[t * frames + f] += weights[t * frames + f] * squares[f];
      }
    }
  }
  return total;
}

// The alignment path gives every frame to some token, so a word's span includes the pause before or
// after it. Returns the span's longest stretch without a pause.
std::pair<int, int> spoken_part(const std::vector<bool>& silent, int first, int end) {
  constexpr int kPauseFrames = 8;
  std::pair<int, int> longest{first, first};
  for (int start = first, last = -1, f = first; f < end; ++f) {
    if (silent[f]) continue;
    if (f - std::max(last + 1, first) >= kPauseFrames) start = f;
    last = f;
    const int stop = end - f <= kPauseFrames ? end : f + 1;
    if (stop - start > longest.second - longest.first) longest = {start, stop};
  }
  return longest.second > longest.first ? longest : std::pair(first, end);
}

// The tokens at which a word's parts start, and its end.
std::vector<int> spelt_parts(const Tokenizer& tokenizer, std::span<const int> tokens,
                             const WordSpan& word) {
  std::vector<int> cuts{word.first_spoken};
  for (int i = word.first_spoken + 1; i < word.end_spoken; ++i) {
    if (may_be_spelt(tokenizer, tokens[i])) cuts.push_back(i);
  }
  cuts.push_back(word.end_spoken);
  return cuts;
}

}  // namespace

std::vector<int> dynamic_time_warp(std::span<const float> affinity, int rows, int columns) {
  constexpr float kUnreachable = -std::numeric_limits<float>::infinity();
  // A row may be empty, so that more tokens than frames still have a path.
  std::vector<float> best(columns + 1, kUnreachable);
  std::vector<int> entered(static_cast<size_t>(rows) * (columns + 1));
  best[0] = 0;
  for (int row = 0; row < rows; ++row) {
    int* from = &entered[row * (columns + 1)];
    for (int column = 1; column <= columns; ++column) {
      const float stayed = best[column - 1] + affinity[row * columns + column - 1];
      from[column] = stayed >= best[column] ? from[column - 1] : column;
      best[column] = std::max(stayed, best[column]);
    }
  }
  std::vector<int> starts(rows);
  for (int row = rows - 1, column = columns; row >= 0; --row) {
    starts[row] = column = entered[row * (columns + 1) + column];
  }
  return starts;
}

std::vector<TimeSpan> align_tokens(const WhisperBundle& bundle, const Hypothesis& hypothesis,
                                   const AudioSpan& audio, std::span<const Gap> gaps) {
  const TimeSpan span = audio.time();
  const std::vector<DecodedToken>& tokens = hypothesis.tokens;
  const int count = static_cast<int>(tokens.size());
  const int frames = static_cast<int>((audio.samples.size() + kFrameSamples - 1) / kFrameSamples);
  std::vector<float> affinity =
      affinities(tokens, bundle.architecture().alignment_heads.size(), frames);
  std::vector<bool> silent = silent_frames(audio, kFrameSamples);
  for (const Gap& gap : gaps) {
    const int end = std::min(frames, gap.end * VoiceActivity::kFrame / kFrameSamples);
    for (int f = gap.first * VoiceActivity::kFrame / kFrameSamples; f < end; ++f) {
      silent[f] = true;
      for (int token = 0; token < count; ++token) affinity[token * frames + f] = 0;
    }
  }
  std::vector<int> starts = dynamic_time_warp(affinity, count, frames);
  for (int& start : starts) start = std::min(start + kAttentionLead, frames);
  starts.push_back(frames);

  std::vector<int> places;
  std::vector<int> text;
  for (int i = 0; i < count; ++i) {
    if (!bundle.vocabulary().is_text(tokens[i].id)) continue;
    places.push_back(i);
    text.push_back(tokens[i].id);
  }
  std::vector<TimeSpan> times(count);
  int previous_end = 0;
  for (const WordSpan& word : split_words(bundle.tokenizer(), text)) {
    const auto part = [&](int first_token, int end_token) {
      return spoken_part(silent, starts[places[first_token]], starts[places[end_token - 1] + 1]);
    };
    // Letters and digits that are spelt out have pauses between them.
    const std::vector<int> cuts = spelt_parts(bundle.tokenizer(), text, word);
    int first = part(cuts[0], cuts[1]).first;
    const int end = part(cuts[cuts.size() - 2], cuts.back()).second;
    // After a pause, the path gives a word's onset to the punctuation or timestamp before it, so
    // move the start back.
    const int earliest = std::max(previous_end, first - kOnsetFrames);
    for (int f = first - 1; f >= earliest && first - f <= kClosureFrames; --f) {
      if (!silent[f]) first = f;
    }
    starts[places[word.first_spoken]] = first;
    previous_end = end;
    for (int i = word.first; i < word.end; ++i) {
      const int place = places[i];
      times[place] = {std::clamp(starts[place], first, end) * kFrameSeconds,
                      std::clamp(starts[place + 1], first, end) * kFrameSeconds};
    }
  }
  for (TimeSpan& time : times) {
    time = {std::min(span.start + time.start, span.end), std::min(span.start + time.end, span.end)};
  }
  return times;
}

}  // namespace harken
