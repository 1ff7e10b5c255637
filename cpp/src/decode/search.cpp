#include "decode/search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "decode/beam_search.h"
#include "decode/sampling.h"

namespace harken {

Search::Search(Model& model, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings)
    : settings_(std::move(settings)),
      audio_(std::move(audio)),
      vocabulary_(model.vocabulary()),
      profiler_(model.profiler()),
      greedy_(settings_.temperature == 0 && settings_.width == 1),
      width_(model.architecture().width),
      alignment_size_(model.architecture().alignment_heads.size() * audio_->frames()),
      speculation_(model) {
  const int room =
      model.architecture().text_positions - static_cast<int>(settings_.prompt.tokens.size());
  settings_.max_tokens = std::min(settings_.max_tokens, room);
  Hypothesis start{.tokens = std::move(settings_.prefix)};
  for (const DecodedToken& token : start.tokens) start.logprob_sum += token.logprob;
  live_.push_back({std::move(start), model.backend().open_slot(audio_), {}});
}

float* Search::new_alignment(Alignment& alignment) const {
  if (!settings_.alignment) return nullptr;
  auto scores = std::make_shared<std::vector<float>>(alignment_size_);
  alignment = scores;
  return scores->data();
}

int Search::prepare(int step_sequences, Call& call) {
  if (!greedy_) return 0;
  settings_.alignment |= speculation_.needs_alignment();
  const std::vector<DecodedToken>& written = live_.front().hypothesis.tokens;
  const int room = settings_.max_tokens - static_cast<int>(written.size()) - 1;
  speculation_.propose({settings_.prompt, written, hidden_}, room, step_sequences, call);
  return static_cast<int>(speculation_.draft().nodes().size());
}

void Search::add_rows(std::vector<StepRow>& rows) {
  for (Sequence& sequence : live_) {
    if (!prompted_) add_prompt_rows(sequence, rows);
    const std::vector<DecodedToken>& written = sequence.hypothesis.tokens;
    rows.push_back({.slot = sequence.slot.get(),
                    .token = written.empty() ? settings_.prompt.tokens.back() : written.back().id,
                    .alignment = new_alignment(sequence.alignment)});
    const auto length = settings_.prompt.tokens.size() + written.size();
    add_draft_rows(*sequence.slot, static_cast<int>(length) - 1, rows);
  }
}

// All of the prompt and the prefix but their last token.
void Search::add_prompt_rows(Sequence& sequence, std::vector<StepRow>& rows) {
  const Prompt& prompt = settings_.prompt;
  std::vector<DecodedToken>& prefix = sequence.hypothesis.tokens;
  const int size = static_cast<int>(prompt.tokens.size());
  for (int i = 0; i + 1 < size + std::ssize(prefix); ++i) {
    rows.push_back({
        .slot = sequence.slot.get(),
        .token = i < size ? prompt.tokens[i] : prefix[i - size].id,
        .wants_logits = i == prompt.start_index,
        .alignment = i + 1 < size ? nullptr : new_alignment(prefix[i + 1 - size].alignment),
    });
  }
}

void Search::add_draft_rows(Slot& slot, int root, std::vector<StepRow>& rows) {
  draft_start_ = root + 1;
  draft_alignments_.clear();
  for (const Draft::Node& node : speculation_.draft().nodes()) {
    rows.push_back({.slot = &slot,
                    .token = node.token,
                    .parent = draft_start_ + node.parent,
                    .alignment = new_alignment(draft_alignments_.emplace_back())});
  }
}

void Search::advance(StepOutput& output) {
  const size_t size = vocabulary_.size;
  const auto skip_rows = [&](size_t count) {
    output.logits += count * size;
    output.hidden += count * width_;
  };
  if (!prompted_) {
    prompted_ = true;
    no_speech_probability_ =
        std::exp(distribution_of({output.logits, size}).logprob(vocabulary_.no_speech));
    if (settings_.prompt.start_index + 1 < draft_start_) skip_rows(1);
  }
  profiler_.count("steps");
  if (greedy_) {
    const size_t rows = 1 + speculation_.draft().nodes().size();
    follow_draft(output);
    skip_rows(rows);
    return;
  }
  distributions_.clear();
  for (const Sequence& sequence : live_) {
    distributions_.push_back(
        settings_.rules->apply(sequence.hypothesis.tokens, {output.logits, size}));
    skip_rows(1);
  }
  choose(distributions_);
  profiler_.count("tokens");
}

// Each token is chosen exactly as if it had a step of its own. The draft only says whether the row
// for the next one has been computed already.
void Search::follow_draft(StepOutput output) {
  const size_t size = vocabulary_.size;
  path_.clear();
  for (int node = Draft::kRoot;;) {
    const std::span<const DecodedToken> written = live_.front().hypothesis.tokens;
    const std::span<float> logits(output.logits + (node + 1) * size, size);
    Distribution next = settings_.rules->apply(written, logits);
    if (next.best == vocabulary_.end && settings_.may_end && !settings_.may_end(written)) {
      logits[vocabulary_.end] = std::numeric_limits<float>::lowest();
      next.best = distribution_of(logits).best;
    }
    hidden_.assign(output.hidden + (node + 1) * width_, output.hidden + (node + 2) * width_);
    choose({&next, 1});
    if (settings_.hidden) {
      (done() ? ended_.back() : live_.front().hypothesis).tokens.back().hidden =
          std::make_shared<std::vector<float>>(hidden_);
    }
    const std::optional<int> child = speculation_.draft().child(node, next.best);
    if (done() || !child) break;
    node = *child;
    path_.push_back(node);
    live_.front().alignment = draft_alignments_[node];
  }
  profiler_.count("tokens", 1 + std::ssize(path_));

  const bool drafted = !speculation_.draft().nodes().empty();
  speculation_.settle(path_);
  if (done() || !drafted) return;
  for (int& node : path_) node += draft_start_;
  live_.front().slot->keep(draft_start_, path_);
}

void Search::append(Hypothesis& hypothesis, DecodedToken token) const {
  const int id = token.id;
  hypothesis.logprob_sum += token.logprob;
  hypothesis.tokens.push_back(std::move(token));
  if (id == vocabulary_.end) {
    hypothesis.ending = Ending::finished;
  } else if (settings_.stop_loops && ends_in_loop(hypothesis.tokens, vocabulary_)) {
    hypothesis.ending = Ending::loop;
  } else if (std::ssize(hypothesis.tokens) >= settings_.max_tokens) {
    hypothesis.ending = Ending::token_limit;
  }
}

double Search::rank(const Hypothesis& hypothesis) const {
  const double length = std::max<double>(1, static_cast<double>(hypothesis.tokens.size()) - 1);
  const std::optional<double>& penalty = settings_.length_penalty;
  return hypothesis.logprob_sum / (penalty ? std::pow((5 + length) / 6, *penalty) : length);
}

// A loop is the most probable text of all, so it only wins when there is nothing else.
Hypothesis Search::best() const {
  return *std::ranges::max_element(ended_, {}, [this](const Hypothesis& hypothesis) {
    return std::pair(hypothesis.ending != Ending::loop, rank(hypothesis));
  });
}

std::unique_ptr<Search> start_search(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                     SearchSettings settings) {
  if (settings.temperature == 0 && settings.width > 1) {
    return std::make_unique<BeamSearch>(model, std::move(audio), std::move(settings));
  }
  return std::make_unique<Sampling>(model, std::move(audio), std::move(settings));
}

void Stepper::step(Model& model, std::span<Search* const> searches, Call& call) {
  call.checkpoint();
  // Now, or the encoder's time would be taken for that of a draft or a step.
  for (const Search* search : searches) {
    if (search->prompted()) continue;
    search->audio().finish();
    call.checkpoint();
  }
  int sequences = 0;
  for (const Search* search : searches) sequences += search->sequences();
  int drafted = 0;
  for (Search* search : searches) drafted += search->prepare(sequences, call);
  const bool prefills = !std::ranges::all_of(searches, &Search::prompted);

  const Stage stage(model.profiler(), drafted > 0 ? "verify" : prefills ? "prefill" : "step");
  const Clock::time_point start = Clock::now();
  rows_.clear();
  for (Search* search : searches) search->add_rows(rows_);
  model.step(rows_, results_, call);
  if (!prefills) {
    const std::scoped_lock lock(model.experience().mutex);
    model.experience().costs.observe(sequences, drafted, seconds_between(start, Clock::now()));
  }
  StepOutput output{results_.logits.data(), results_.hidden.data()};
  for (Search* search : searches) search->advance(output);
}

Hypothesis Stepper::finish(Model& model, Search& search, Call& call) {
  Search* const only = &search;
  while (!search.done()) step(model, {&only, 1}, call);
  return search.best();
}

}  // namespace harken
