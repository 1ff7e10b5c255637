#include "decode/search.h"

#include <algorithm>
#include <cmath>

#include "decode/beam_search.h"
#include "decode/sampling.h"

namespace harken {

Search::Search(Model& model, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings)
    : settings_(std::move(settings)),
      vocabulary_(model.vocabulary()),
      width_(model.architecture().width),
      alignment_size_(model.architecture().alignment_heads.size() * audio->frames()) {
  const int room =
      model.architecture().text_positions - static_cast<int>(settings_.prompt.tokens.size());
  settings_.max_tokens = std::min(settings_.max_tokens, room);
  live_.push_back({{}, model.backend().open_slot(std::move(audio)), {}});
}

float* Search::new_alignment(Sequence& sequence) const {
  if (!settings_.alignment) return nullptr;
  auto scores = std::make_shared<std::vector<float>>(alignment_size_);
  sequence.alignment = scores;
  return scores->data();
}

void Search::add_rows(std::vector<StepRow>& rows) {
  const Prompt& prompt = settings_.prompt;
  for (Sequence& sequence : live_) {
    StepRow row{.slot = sequence.slot.get()};
    for (int i = 0; !prompted_ && i + 1 < std::ssize(prompt.tokens); ++i) {
      row.token = prompt.tokens[i];
      row.wants_logits = i == prompt.start_index;
      rows.push_back(row);
    }
    row.token = prompted_ ? sequence.hypothesis.tokens.back().id : prompt.tokens.back();
    row.wants_logits = true;
    row.alignment = new_alignment(sequence);
    rows.push_back(row);
  }
}

void Search::advance(StepOutput& output) {
  const size_t size = vocabulary_.size;
  const auto skip_row = [&] {
    output.logits += size;
    output.hidden += width_;
  };
  if (!prompted_) {
    prompted_ = true;
    no_speech_probability_ =
        std::exp(distribution_of({output.logits, size}).logprob(vocabulary_.no_speech));
    if (settings_.prompt.start_index + 1 < std::ssize(settings_.prompt.tokens)) skip_row();
  }
  distributions_.clear();
  for (const Sequence& sequence : live_) {
    distributions_.push_back(
        settings_.rules->apply(sequence.hypothesis.tokens, {output.logits, size}));
    skip_row();
  }
  choose(distributions_);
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
  rows_.clear();
  for (Search* search : searches) search->add_rows(rows_);
  model.step(rows_, results_, call);
  StepOutput output{results_.logits.data(), results_.hidden.data()};
  for (Search* search : searches) search->advance(output);
}

Hypothesis Stepper::finish(Model& model, Search& search, Call& call) {
  Search* const only = &search;
  while (!search.done()) step(model, {&only, 1}, call);
  return search.best();
}

}  // namespace harken
