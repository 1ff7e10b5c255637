#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"
#include "families/whisper/decode/processors/logit_processor.h"
#include "families/whisper/decode/speculation.h"
#include "text/term_trie.h"

namespace harken {

struct SearchSettings {
  Prompt prompt;
  LogitProcessors processors;
  float temperature = 0;
  int width = 1;  // beams at temperature 0, else samples
  double patience = 1;
  std::optional<double> length_penalty;
  uint64_t seed = 0;
  int max_tokens = INT32_MAX;
  bool stop_loops = true;
  bool word_times = false;  // whether to keep each head's attention
  // For temperature 0. It must outlive the search.
  const TermTrie* hotwords = nullptr;
  std::vector<DecodedToken> prefix;  // for greedy decoding: what the text must start with
};

// Decodes one window. Greedy decoding adds a draft to each step, which then yields every token that
// the draft got right, and one more.
class Search : public Task {
 public:
  Search(Engine& engine, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings);

  // Drafters are added before the first step. Only greedy decoding uses them.
  Speculation& speculation() { return speculation_; }

  Engine& engine() const override { return engine_; }
  const EncodedAudio& audio() const override { return *audio_; }
  bool started() const override { return started_; }
  bool done() const override { return live_.empty(); }
  int sequences() const override { return static_cast<int>(live_.size()); }
  int draft(int step_sequences, const YieldPoint& yield) override;
  void add_rows(std::vector<StepRow>& rows) override;
  void advance(StepOutput output) override;

  // These are for when the search is done.
  Hypothesis best() const;
  float no_speech_probability() const { return no_speech_probability_; }
  // The whole vocabulary's language logits, before the prompt's own language token.
  std::span<const float> language_logits() const { return language_logits_; }

 protected:
  struct Sequence {
    Hypothesis hypothesis;
    LogitProcessors processors;
    std::unique_ptr<Slot> slot;
    std::shared_ptr<Attention> attention;  // of its row in the current step
    TermMatch terms;
  };

  // Extends the live sequences, given the next token's distribution for each. A greedy search may
  // first take back some of its last tokens.
  virtual void choose(std::span<const Distribution> next) = 0;

  // Takes the logits after each of `probes_`. Returns true if it changed the last token.
  virtual bool read_probes(std::span<float> /*logits*/) { return false; }

  // Appends the token, and sets the hypothesis's `ending` if it is the last.
  void append(Sequence& sequence, DecodedToken token) const;

  Engine& engine_;
  SearchSettings settings_;
  std::vector<Sequence> live_;
  std::vector<Hypothesis> ended_;
  std::vector<float> hidden_;  // of a greedy search, in the step that chose its last token
  // Alternatives to a greedy search's last token, for which the next step has rows too.
  std::vector<int> probes_;

 private:
  float* record(std::shared_ptr<Attention>& attention) const;
  void summarise(Attention& attention) const;
  void read_first_step(std::span<const float> start_logits);
  void add_prompt_rows(Sequence& sequence, std::vector<StepRow>& rows);
  void add_draft_rows(Slot& slot, int root, std::vector<StepRow>& rows);
  void follow_draft(StepOutput output);
  double rank(const Hypothesis& hypothesis) const;

  std::shared_ptr<const EncodedAudio> audio_;
  const Vocabulary& vocabulary_;
  Profiler& profiler_;
  bool greedy_;
  size_t width_;
  size_t heads_;
  bool started_ = false;
  float no_speech_probability_ = 0;
  std::vector<float> language_logits_;
  std::vector<Distribution> distributions_;

  Speculation speculation_;
  int draft_start_ = 0;  // the slot index of the draft's first node
  std::vector<std::shared_ptr<Attention>> draft_attention_;
  std::vector<int> path_;
};

// Greedy, sampling or beam search, as the settings say.
std::unique_ptr<Search> start_search(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                     SearchSettings settings);

}  // namespace harken
