#include "families/whisper/decode/draft.h"

namespace harken {

void Draft::reset(const Limits& limits) {
  limits_ = limits;
  nodes_.clear();
}

bool Draft::takes(int parent, float confidence) const {
  return std::ssize(nodes_) < limits_.tokens && depth(parent) < limits_.depth &&
         path_probability(parent) * limits_.record.acceptance(confidence) >=
             limits_.min_probability;
}

bool Draft::can_extend(int node) const {
  constexpr float kLikely = 0.85F;
  return takes(node, kLikely);
}

std::optional<int> Draft::add(int parent, int token, float confidence) {
  if (!(confidence > 0) || !takes(parent, confidence) || child(parent, token)) return std::nullopt;
  nodes_.push_back({token, parent, depth(parent) + 1, confidence,
                    path_probability(parent) * limits_.record.acceptance(confidence)});
  return static_cast<int>(nodes_.size()) - 1;
}

std::optional<int> Draft::child(int parent, int token) const {
  for (int node = parent + 1; node < std::ssize(nodes_); ++node) {
    if (nodes_[node].parent == parent && nodes_[node].token == token) return node;
  }
  return std::nullopt;
}

std::optional<int> opening_timestamp(const DraftContext& context, const Vocabulary& vocabulary) {
  const std::span<const DecodedToken> written = context.written;
  if (context.prompt.tokens.back() == vocabulary.no_timestamps) return std::nullopt;
  if (written.empty()) return vocabulary.first_timestamp;
  const bool closed = written.size() > 1 && vocabulary.is_timestamp(written.back().id) &&
                      vocabulary.is_text(written[written.size() - 2].id);
  return closed ? std::optional(written.back().id) : std::nullopt;
}

}  // namespace harken
