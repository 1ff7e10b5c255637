#include "families/whisper/drafters/recurrent.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/distribution.h"
#include "families/whisper/drafters/recurrent_network.h"

namespace harken {
namespace {

constexpr size_t kBranches = 3;

}  // namespace

std::unique_ptr<DraftNetwork> open_draft_network(Engine& engine, const DrafterWeights& weights,
                                                 std::span<const float> states) {
  auto* backend = dynamic_cast<WhisperBackend*>(&engine.backend());
  if (auto on_device = backend ? backend->open_drafter(weights, states) : nullptr) return on_device;
  return std::make_unique<RecurrentNetwork>(weights, states);
}

int drafter_class(const DrafterWeights& weights, const Vocabulary& vocabulary,
                  std::span<const DecodedToken> written) {
  if (written.empty()) return DrafterWeights::start;
  const int token = written.back().id;
  if (!vocabulary.is_timestamp(token)) return weights.class_of(token);
  if (token == vocabulary.first_timestamp) return DrafterWeights::first_timestamp;
  const bool repeated = written.size() > 1 && written[written.size() - 2].id == token;
  return repeated ? DrafterWeights::same_timestamp : DrafterWeights::new_timestamp;
}

RecurrentDrafter::RecurrentDrafter(Engine& engine, const DrafterWeights& weights,
                                   std::shared_ptr<const EncodedAudio> audio)
    : engine_(engine), weights_(weights), audio_(std::move(audio)) {}

DraftNetwork::Beam RecurrentDrafter::root(DraftNetwork& network,
                                          const DraftContext& context) const {
  if (context.written.empty()) {
    // The drafter was trained with timestamps, so without them it starts as if the first timestamp
    // had been written.
    const bool timestamps =
        opening_timestamp(context, whisper_bundle(engine_).vocabulary()).has_value();
    return network.begin({}, timestamps ? DrafterWeights::start : DrafterWeights::first_timestamp,
                         0);
  }
  return network.begin(
      context.hidden,
      drafter_class(weights_, whisper_bundle(engine_).vocabulary(), context.written),
      context.written.back().attention->peak_frame());
}

// The token that a class stands for. Returns nullopt for the end token, which needs no row, and for
// a class that stands for no single token.
std::optional<int> RecurrentDrafter::token_after(int parent, int token_class,
                                                 const DraftContext& context) const {
  const Vocabulary& vocabulary = whisper_bundle(engine_).vocabulary();
  if (token_class >= DrafterWeights::kSpecialClasses) {
    const int token = weights_.token_of(token_class);
    return vocabulary.is_text(token) ? std::optional(token) : std::nullopt;
  }
  const int opening =
      context.written.empty() ? DrafterWeights::first_timestamp : DrafterWeights::same_timestamp;
  if (parent != Draft::kRoot || token_class != opening) return std::nullopt;
  return opening_timestamp(context, vocabulary);
}

void RecurrentDrafter::list_candidates(std::span<const float> logits, const Draft& draft) {
  const size_t classes = weights_.classes;
  candidates_.clear();
  for (int beam = 0; beam < std::ssize(beams_); ++beam) {
    const Distribution next = distribution_of(logits.subspan(beam * classes, classes));
    for (const int token_class : top_tokens(next.logits, kBranches)) {
      const float confidence = std::exp(next.logprob(token_class));
      if (!(confidence > 0)) continue;
      candidates_.push_back(
          {draft.path_probability(nodes_[beam]) * confidence, confidence, beam, token_class});
    }
  }
  std::ranges::sort(candidates_, std::greater(), &Candidate::path_probability);
}

void RecurrentDrafter::propose(const DraftContext& context, Draft& draft,
                               const YieldPoint& /*yield*/) {
  // With a prefix, there is no hidden state to start from until the decoder's first step.
  if (!context.written.empty() && context.hidden.empty()) return;
  if (!network_) {
    network_ = open_draft_network(engine_, weights_, audio_->frame_states());
  }
  DraftNetwork& network = *network_;
  beams_.assign(1, root(network, context));
  nodes_.assign(1, Draft::kRoot);
  while (!beams_.empty()) {
    list_candidates(network.advance(beams_), draft);
    next_beams_.clear();
    next_nodes_.clear();
    for (const Candidate& candidate : candidates_) {
      const int parent = nodes_[candidate.beam];
      const std::optional<int> token = token_after(parent, candidate.token_class, context);
      const std::optional<int> node =
          token ? draft.add(parent, *token, candidate.confidence) : std::nullopt;
      if (!node || next_beams_.size() == DraftNetwork::kMaxBeams || !draft.can_extend(*node))
        continue;
      next_beams_.emplace_back(beams_[candidate.beam]).token_class = candidate.token_class;
      next_nodes_.push_back(*node);
    }
    beams_.swap(next_beams_);
    nodes_.swap(next_nodes_);
  }
}

}  // namespace harken
