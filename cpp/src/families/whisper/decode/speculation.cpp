#include "families/whisper/decode/speculation.h"

#include <algorithm>

namespace harken {
namespace {

// A drafter's balance is the time that it has saved, in units of one step without a draft. Each
// step credits it with this allowance, so that a drafter that was failing is tried again in time.
constexpr double kAllowance = 0.01;
constexpr double kMaxSavings = 20;
// A balance may fall this far below zero within a search, since some drafters do their costliest
// work first.
constexpr double kMaxDebt = 12;

// Used until a step has been timed.
constexpr float kUsualMinChance = 0.2F;

}  // namespace

void Speculation::add(const std::string& name, std::unique_ptr<Drafter> drafter) {
  DecodeStatistics& statistics = engine_.statistics();
  const std::scoped_lock lock(statistics.mutex);
  DrafterStatistics& record = statistics.records[name];
  entries_.push_back({std::move(drafter), &record, record.balance < 0});
}

void Speculation::add_unconditionally(std::unique_ptr<Drafter> drafter) {
  entries_.push_back({std::move(drafter)});
}

void Speculation::propose(const DraftContext& context, int depth, int sequences,
                          const YieldPoint& yield) {
  DecodeStatistics& statistics = engine_.statistics();
  source_ = nullptr;
  for (Entry& entry : entries_) {
    if (entry.disabled || source_) continue;
    const int rows = engine_.backend().capabilities().max_rows - 1;
    Draft::Limits limits{std::min(Draft::kMaxTokens, rows), depth, 0, {}};
    {
      const std::scoped_lock lock(statistics.mutex);
      plain_seconds_ = statistics.costs.seconds(sequences, 0) / sequences;
      row_seconds_ = statistics.costs.row;
      if (entry.record) limits.record = *entry.record;
    }
    if (entry.record) {
      // A draft row pays off if its chance of saving a token exceeds the ratio of a row's cost to a
      // token's.
      const double token_seconds = (plain_seconds_ + row_seconds_ * limits.record.mean_drafted) /
                                   (1 + limits.record.mean_accepted);
      limits.min_probability =
          plain_seconds_ > 0 ? static_cast<float>(row_seconds_ / token_seconds) : kUsualMinChance;
    }
    draft_.reset(limits);
    if (!draft_.can_extend(Draft::kRoot)) continue;

    const Stage stage(engine_.profiler(), "draft");
    const Clock::time_point start = Clock::now();
    entry.drafter->propose(context, draft_, yield);
    entry.seconds = seconds_between(start, Clock::now());
    if (!draft_.nodes().empty()) source_ = &entry;
  }
}

void Speculation::record_outcome(std::span<const int> path) {
  if (entries_.empty()) return;
  const std::span<const Draft::Node> nodes = draft_.nodes();
  engine_.profiler().count("drafted_tokens", std::ssize(nodes));
  engine_.profiler().count("accepted_tokens", std::ssize(path));

  const std::scoped_lock lock(engine_.statistics().mutex);
  for (Entry& entry : entries_) {
    if (!entry.record) continue;
    DrafterStatistics& record = *entry.record;
    const int drafted = &entry == source_ ? static_cast<int>(nodes.size()) : 0;
    const int accepted = &entry == source_ ? static_cast<int>(path.size()) : 0;
    for (int node = 0; node < drafted; ++node) {
      if (nodes[node].parent == Draft::kRoot || std::ranges::count(path, nodes[node].parent)) {
        record.observe_token(nodes[node].confidence, std::ranges::count(path, node) > 0);
      }
    }
    record.observe_draft(drafted, accepted);
    if (plain_seconds_ > 0) {
      const double cost = (entry.seconds + row_seconds_ * drafted) / plain_seconds_;
      // One draft that was slowed by an interruption must not disable a drafter for long.
      const double change = std::max(kAllowance + accepted - cost, -kMaxDebt);
      record.balance = std::min(kMaxSavings, record.balance + change);
    }
    entry.disabled |= record.balance < -kMaxDebt;
    entry.seconds = 0;
  }
  draft_.reset({});
}

}  // namespace harken
