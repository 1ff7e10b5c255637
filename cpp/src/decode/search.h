#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "decode/hypothesis.h"
#include "decode/prompt.h"
#include "decode/rules.h"
#include "decode/speculation.h"
#include "model/model.h"

namespace harken {

struct SearchSettings {
  Prompt prompt;
  const LogitRules* rules = nullptr;
  float temperature = 0;
  int width = 1;  // beams at temperature 0, else samples
  double patience = 1;
  std::optional<double> length_penalty;
  uint64_t seed = 0;
  int max_tokens = INT32_MAX;
  bool stop_loops = true;
  bool alignment = false;
  // For greedy decoding: the tokens that the text must start with, and whether each further one
  // keeps its hidden state.
  std::vector<DecodedToken> prefix;
  bool hidden = false;
  // Asked when the end is the likeliest token. If it says no, the next likeliest is taken.
  std::function<bool(std::span<const DecodedToken>)> may_end;
};

// Decodes one window. It never runs the model itself, so that many searches can share each step:
// it adds its rows to a step, and is then handed their results. Greedy decoding also adds a draft,
// and takes as many tokens from the step as the draft got right, and one more.
class Search {
 public:
  Search(Model& model, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings);
  virtual ~Search() = default;

  // Drafters are added before the first step. Only greedy decoding asks them.
  Speculation& speculation() { return speculation_; }

  const EncodedAudio& audio() const { return *audio_; }
  bool done() const { return live_.empty(); }
  bool prompted() const { return prompted_; }
  int sequences() const { return static_cast<int>(live_.size()); }
  // Drafts for a step that has this many sequences in all, and returns the draft's size.
  int prepare(int step_sequences, Call& call);
  void add_rows(std::vector<StepRow>& rows);
  // Moves `output` past this search's rows.
  void advance(StepOutput& output);

  // These two are for when the search is done.
  Hypothesis best() const;
  float no_speech_probability() const { return no_speech_probability_; }

 protected:
  struct Sequence {
    Hypothesis hypothesis;
    std::unique_ptr<Slot> slot;
    Alignment alignment;  // of its row in the current step
  };

  // Extends the live sequences, given the next token's distribution for each.
  virtual void choose(std::span<const Distribution> next) = 0;

  // `hypothesis` gets the token, and its ending if that is its last.
  void append(Hypothesis& hypothesis, DecodedToken token) const;

  SearchSettings settings_;
  std::vector<Sequence> live_;
  std::vector<Hypothesis> ended_;

 private:
  float* new_alignment(Alignment& alignment) const;
  void add_prompt_rows(Sequence& sequence, std::vector<StepRow>& rows);
  void add_draft_rows(Slot& slot, int root, std::vector<StepRow>& rows);
  void follow_draft(StepOutput output);
  double rank(const Hypothesis& hypothesis) const;

  std::shared_ptr<const EncodedAudio> audio_;
  const Vocabulary& vocabulary_;
  Profiler& profiler_;
  bool greedy_;
  size_t width_;
  size_t alignment_size_;
  bool prompted_ = false;
  float no_speech_probability_ = 0;
  std::vector<Distribution> distributions_;

  Speculation speculation_;
  int draft_start_ = 0;  // the slot index of its first node
  std::vector<Alignment> draft_alignments_;
  std::vector<int> path_;
  std::vector<float> hidden_;
};

// Greedy, sampling or beam search, as the settings say.
std::unique_ptr<Search> start_search(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                     SearchSettings settings);

// Runs searches side by side. The buffers are kept from step to step.
class Stepper {
 public:
  void step(Model& model, std::span<Search* const> searches, Call& call);
  Hypothesis finish(Model& model, Search& search, Call& call);

 private:
  std::vector<StepRow> rows_;
  StepResults results_;
};

}  // namespace harken
