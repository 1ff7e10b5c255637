#include "decode/rules.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "error.h"
#include "kernels/kernels.h"

namespace harken {
namespace {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();
constexpr int kMaxInitialTimestamp = 50;  // one second

constexpr int kLoopRepeats = 4;
constexpr int kLoopTokens = 40;

void forbid(std::span<float> logits, size_t first, size_t end) {
  std::fill(logits.begin() + std::min(first, end), logits.begin() + end, kForbidden);
}

}  // namespace

Distribution distribution_of(std::span<const float> logits) {
  constexpr int kChunk = 512;
  const kernels::Kernels& kernels = kernels::best();
  const int size = static_cast<int>(logits.size());
  float peak = kForbidden;
  int peak_chunk = 0;
  for (int first = 0; first < size; first += kChunk) {
    const float value = kernels.maximum(&logits[first], std::min(kChunk, size - first));
    if (value > peak) std::tie(peak, peak_chunk) = std::pair(value, first);
  }
  if (!std::isfinite(peak)) return {logits, 0, kForbidden};
  const auto best = std::find(logits.begin() + peak_chunk, logits.end(), peak) - logits.begin();
  return {logits, static_cast<int>(best),
          peak + std::log(kernels.sum_exp(logits.data(), size, peak))};
}

std::vector<int> leaders(std::span<const float> logits, size_t count) {
  constexpr int kChunk = 128;
  const int size = static_cast<int>(logits.size());
  std::vector<int> tokens;
  float bar = kForbidden;
  for (int first = 0; first < size; first += kChunk) {
    const int end = std::min(first + kChunk, size);
    if (kernels::best().maximum(&logits[first], end - first) <= bar) continue;
    for (int token = first; token < end; ++token) {
      if (!(logits[token] > bar)) continue;
      const auto place =
          std::ranges::find_if(tokens, [&](int other) { return logits[other] < logits[token]; });
      tokens.insert(place, token);
      if (tokens.size() > count) tokens.pop_back();
      if (tokens.size() == count) bar = logits[tokens.back()];
    }
  }
  return tokens;
}

LogitRules::LogitRules(const Vocabulary& vocabulary, std::vector<int> suppressed, bool timestamps)
    : vocabulary_(vocabulary), suppressed_(std::move(suppressed)), timestamps_(timestamps) {}

Distribution LogitRules::apply(std::span<const DecodedToken> written,
                               std::span<float> logits) const {
  const int first_timestamp = vocabulary_.first_timestamp;
  const int first_added = vocabulary_.first_added();
  for (const int token : suppressed_) logits[token] = kForbidden;
  for (const int token : vocabulary_.added_non_text) logits[token] = kForbidden;
  if (written.empty()) {
    for (const int token : vocabulary_.suppressed_at_start) logits[token] = kForbidden;
  }
  forbid(logits, vocabulary_.end + 1, timestamps_ ? first_timestamp : first_added);

  if (timestamps_) {
    apply_timestamp_grammar(written, logits);
    // Timestamps share their probability among neighbours, so they compete as one token.
    const float any_time =
        distribution_of(logits.first(first_added).subspan(first_timestamp)).normaliser;
    if (any_time > kernels::best().maximum(logits.data(), first_timestamp) &&
        std::ranges::all_of(logits.subspan(first_added), [&](float x) { return any_time > x; })) {
      forbid(logits, 0, first_timestamp);
      forbid(logits, first_added, logits.size());
    }
  }
  const Distribution result = distribution_of(logits);
  if (!std::isfinite(result.normaliser)) {
    throw Error(ErrorKind::model, "the model gave no usable score; its weights may be damaged");
  }
  return result;
}

void LogitRules::apply_timestamp_grammar(std::span<const DecodedToken> written,
                                         std::span<float> logits) const {
  const int first_timestamp = vocabulary_.first_timestamp;
  const int first_added = vocabulary_.first_added();
  if (written.empty()) {
    forbid(logits, 0, first_timestamp);
    forbid(logits, first_timestamp + kMaxInitialTimestamp + 1, logits.size());
    return;
  }
  const auto is_time = [this](const DecodedToken& token) {
    return vocabulary_.is_timestamp(token.id);
  };
  const bool after_time = is_time(written.back());
  const bool closed = after_time && written.size() > 1 && !is_time(written[written.size() - 2]);
  // A segment's end is followed by the next one's start or by the end; a start, by text.
  if (closed) {
    forbid(logits, 0, vocabulary_.end);
    forbid(logits, first_added, logits.size());
  } else if (after_time) {
    forbid(logits, first_timestamp, first_added);
  }
  // Time never runs backwards, and a segment has some length.
  const auto latest = std::find_if(written.rbegin(), written.rend(), is_time);
  if (latest != written.rend()) forbid(logits, first_timestamp, latest->id + (closed ? 0 : 1));
}

bool ends_in_loop(std::span<const DecodedToken> written, const Vocabulary& vocabulary) {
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
