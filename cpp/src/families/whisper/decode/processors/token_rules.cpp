#include "families/whisper/decode/processors/token_rules.h"

#include <algorithm>
#include <optional>

#include "kernels/kernels.h"

namespace harken {
namespace {

void forbid(std::span<float> logits, size_t first, size_t end) {
  std::fill(logits.begin() + std::min(first, end), logits.begin() + end, kForbidden);
}

class SuppressTokens final : public LogitProcessor {
 public:
  SuppressTokens(const Vocabulary& vocabulary, std::span<const int> tokens, bool timestamps)
      : vocabulary_(vocabulary),
        tokens_(tokens),
        specials_end_(timestamps ? vocabulary.first_timestamp : vocabulary.first_added()) {}

  std::unique_ptr<LogitProcessor> fork() const override {
    return std::make_unique<SuppressTokens>(*this);
  }
  void accept(int /*token*/) override { at_start_ = false; }

  void mask(std::span<float> logits) const override {
    for (const int token : tokens_) logits[token] = kForbidden;
    for (const int token : vocabulary_.added_non_text) logits[token] = kForbidden;
    if (at_start_) {
      for (const int token : vocabulary_.suppressed_at_start) logits[token] = kForbidden;
    }
    forbid(logits, vocabulary_.end + 1, specials_end_);
  }

 private:
  const Vocabulary& vocabulary_;
  std::span<const int> tokens_;
  int specials_end_;
  bool at_start_ = true;
};

class TimestampRules final : public LogitProcessor {
 public:
  explicit TimestampRules(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  std::unique_ptr<LogitProcessor> fork() const override {
    return std::make_unique<TimestampRules>(*this);
  }

  void accept(int token) override {
    if (!vocabulary_.is_timestamp(token)) {
      last_ = Last::text;
      return;
    }
    last_ = last_ == Last::text ? Last::closing_time : Last::opening_time;
    latest_time_ = token;
  }

  void mask(std::span<float> logits) const override {
    mask_by_grammar(logits);
    // A timestamp's probability is spread over neighbouring times, so all timestamps together
    // compete with the best text token.
    const int first_timestamp = vocabulary_.first_timestamp;
    const int first_added = vocabulary_.first_added();
    const float any_time =
        distribution_of(logits.first(first_added).subspan(first_timestamp)).normaliser;
    if (any_time > kernels::best().maximum(logits.data(), first_timestamp) &&
        std::ranges::all_of(logits.subspan(first_added), [&](float x) { return any_time > x; })) {
      forbid(logits, 0, first_timestamp);
      forbid(logits, first_added, logits.size());
    }
  }

 private:
  enum class Last { nothing, text, opening_time, closing_time };

  void mask_by_grammar(std::span<float> logits) const {
    constexpr int kMaxInitialTimestamp = 50;  // one second
    const int first_timestamp = vocabulary_.first_timestamp;
    // A segment's end is followed by the next one's start or by the end token; a start, by text.
    if (last_ == Last::nothing) {
      forbid(logits, 0, first_timestamp);
      forbid(logits, first_timestamp + kMaxInitialTimestamp + 1, logits.size());
    } else if (last_ == Last::closing_time) {
      forbid(logits, 0, vocabulary_.end);
      forbid(logits, vocabulary_.first_added(), logits.size());
    } else if (last_ == Last::opening_time) {
      forbid(logits, first_timestamp, vocabulary_.first_added());
    }
    // Time never runs backwards, and a segment has some length.
    if (latest_time_)
      forbid(logits, first_timestamp, *latest_time_ + (last_ == Last::closing_time ? 0 : 1));
  }

  const Vocabulary& vocabulary_;
  Last last_ = Last::nothing;
  std::optional<int> latest_time_;
};

}  // namespace

LogitProcessors token_rules(const Vocabulary& vocabulary, std::span<const int> suppressed,
                            bool timestamps) {
  LogitProcessors processors;
  processors.add(std::make_unique<SuppressTokens>(vocabulary, suppressed, timestamps));
  if (timestamps) processors.add(std::make_unique<TimestampRules>(vocabulary));
  return processors;
}

}  // namespace harken
