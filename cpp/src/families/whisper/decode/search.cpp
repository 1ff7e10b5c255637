#include "families/whisper/decode/search.h"

#include <algorithm>
#include <cmath>

#include "families/whisper/decode/beam_search.h"
#include "families/whisper/decode/hotwords.h"
#include "families/whisper/decode/sampling.h"

namespace harken {

Search::Search(Engine& engine, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings)
    : engine_(engine),
      settings_(std::move(settings)),
      audio_(std::move(audio)),
      vocabulary_(whisper_bundle(engine).vocabulary()),
      profiler_(engine.profiler()),
      greedy_(settings_.temperature == 0 && settings_.width == 1),
      width_(whisper_bundle(engine).architecture().width),
      heads_(whisper_bundle(engine).architecture().alignment_heads.size()),
      speculation_(engine) {
  const int room = whisper_bundle(engine).architecture().text_positions -
                   static_cast<int>(settings_.prompt.tokens.size());
  settings_.max_tokens = std::min(settings_.max_tokens, room);
  Hypothesis start{.tokens = std::move(settings_.prefix)};
  for (const DecodedToken& token : start.tokens) {
    start.logprob_sum += token.logprob;
    settings_.processors.accept(token.id);
  }
  live_.push_back(
      {std::move(start), std::move(settings_.processors), engine.backend().open_slot(audio_), {}});
}

float* Search::record(std::shared_ptr<Attention>& attention) const {
  attention = std::make_shared<Attention>();
  attention->scores.resize(heads_ * audio_->frames());
  return attention->scores.data();
}

void Search::summarise(Attention& attention) const {
  if (!attention.mean.empty()) return;
  attention.average(heads_);
  if (!settings_.word_times) attention.scores = std::vector<float>();
}

int Search::draft(int step_sequences, const YieldPoint& yield) {
  if (!greedy_) return 0;
  const std::vector<DecodedToken>& written = live_.front().hypothesis.tokens;
  const int room = settings_.max_tokens - static_cast<int>(written.size()) - 1;
  speculation_.propose({settings_.prompt, written, hidden_}, room, step_sequences, yield);
  return static_cast<int>(speculation_.draft().nodes().size() + probes_.size());
}

void Search::add_rows(std::vector<StepRow>& rows) {
  for (Sequence& sequence : live_) {
    if (!started_) add_prompt_rows(sequence, rows);
    const std::vector<DecodedToken>& written = sequence.hypothesis.tokens;
    rows.push_back({.slot = sequence.slot.get(),
                    .token = written.empty() ? settings_.prompt.tokens.back() : written.back().id,
                    .alignment = record(sequence.attention)});
    const auto length = settings_.prompt.tokens.size() + written.size();
    add_draft_rows(*sequence.slot, static_cast<int>(length) - 1, rows);
  }
}

// Adds rows for the prompt and the prefix, except for the very last token.
void Search::add_prompt_rows(Sequence& sequence, std::vector<StepRow>& rows) {
  const Prompt& prompt = settings_.prompt;
  std::vector<DecodedToken>& prefix = sequence.hypothesis.tokens;
  const int size = static_cast<int>(prompt.tokens.size());
  for (int i = 0; i + 1 < size + std::ssize(prefix); ++i) {
    rows.push_back({
        .slot = sequence.slot.get(),
        .token = i < size ? prompt.tokens[i] : prefix[i - size].id,
        .wants_logits = i == prompt.start_index,
        .alignment = i + 1 < size ? nullptr : record(prefix[i + 1 - size].attention),
    });
  }
}

void Search::add_draft_rows(Slot& slot, int root, std::vector<StepRow>& rows) {
  draft_start_ = root + 1;
  draft_attention_.clear();
  for (const Draft::Node& node : speculation_.draft().nodes()) {
    rows.push_back({.slot = &slot,
                    .token = node.token,
                    .parent = draft_start_ + node.parent,
                    .alignment = record(draft_attention_.emplace_back())});
  }
  for (const int token : probes_)
    rows.push_back({.slot = &slot, .token = token, .parent = root - 1});
}

void Search::read_first_step(std::span<const float> start_logits) {
  started_ = true;
  no_speech_probability_ = std::exp(distribution_of(start_logits).logprob(vocabulary_.no_speech));
  for (const Language& language : vocabulary_.languages) {
    language_logits_.push_back(start_logits[language.token]);
  }
  for (const DecodedToken& token : live_.front().hypothesis.tokens) summarise(*token.attention);
}

void Search::advance(StepOutput output) {
  const size_t size = vocabulary_.size;
  const auto skip_row = [&] {
    output.logits += size;
    output.hidden += width_;
  };
  if (!started_) {
    read_first_step({output.logits, size});
    if (settings_.prompt.start_index + 1 < draft_start_) skip_row();
  }
  profiler_.count("steps");
  if (greedy_) return follow_draft(output);
  distributions_.clear();
  for (Sequence& sequence : live_) {
    distributions_.push_back(
        sequence.processors.apply(sequence.hypothesis.tokens, {output.logits, size}));
    skip_row();
  }
  choose(distributions_);
  profiler_.count("tokens");
}

// Each token is chosen exactly as if it had a step of its own. The draft only says whether the row
// for the next one has been computed already.
void Search::follow_draft(StepOutput output) {
  const size_t size = vocabulary_.size;
  path_.clear();
  const size_t drafted = speculation_.draft().nodes().size();
  const bool is_tree = drafted + probes_.size() > 0;
  const bool turned_away = !probes_.empty() && read_probes({output.logits + (1 + drafted) * size,
                                                            probes_.size() * size});
  for (int node = Draft::kRoot; !turned_away;) {
    const std::span<const DecodedToken> written = live_.front().hypothesis.tokens;
    const std::span<float> logits(output.logits + (node + 1) * size, size);
    const Distribution next = live_.front().processors.apply(written, logits);
    hidden_.assign(output.hidden + (node + 1) * width_, output.hidden + (node + 2) * width_);
    choose({&next, 1});
    if (done() || !probes_.empty()) break;
    const std::vector<DecodedToken>& extended = live_.front().hypothesis.tokens;
    const std::optional<int> child = speculation_.draft().child(node, extended.back().id);
    if (!child || extended.size() != written.size() + 1) break;
    node = *child;
    path_.push_back(node);
    live_.front().attention = draft_attention_[node];
  }
  profiler_.count("tokens", 1 + std::ssize(path_));

  speculation_.record_outcome(path_);
  if (done()) return;
  // The slot keeps every token but the last, which the next step feeds.
  const Sequence& sequence = live_.front();
  const int kept =
      static_cast<int>(settings_.prompt.tokens.size() + sequence.hypothesis.tokens.size()) - 1;
  if (!is_tree && kept == draft_start_) return;
  path_.resize(std::max(0, kept - draft_start_));
  for (int& node : path_) node += draft_start_;
  sequence.slot->keep(std::min(kept, draft_start_), path_);
}

void Search::append(Sequence& sequence, DecodedToken token) const {
  Hypothesis& hypothesis = sequence.hypothesis;
  const int id = token.id;
  summarise(*token.attention);
  sequence.processors.accept(id);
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
  return (hypothesis.logprob_sum + hypothesis.reward) /
         (penalty ? std::pow((5 + length) / 6, *penalty) : length);
}

// A repetition loop is the most probable text of all, so it may win only if every hypothesis loops.
Hypothesis Search::best() const {
  return *std::ranges::max_element(ended_, {}, [this](const Hypothesis& hypothesis) {
    return std::pair(hypothesis.ending != Ending::loop, rank(hypothesis));
  });
}

std::unique_ptr<Search> start_search(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                     SearchSettings settings) {
  if (settings.temperature == 0 && settings.width > 1) {
    return std::make_unique<BeamSearch>(engine, std::move(audio), std::move(settings));
  }
  if (settings.temperature == 0 && settings.hotwords) {
    return std::make_unique<WhisperHotwords>(engine, std::move(audio), std::move(settings));
  }
  return std::make_unique<Sampling>(engine, std::move(audio), std::move(settings));
}

}  // namespace harken
