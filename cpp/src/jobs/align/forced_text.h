#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "jobs/align/script.h"
#include "recognition/forcing.h"

namespace harken {

// A word of the script, where it was heard.
struct Placement {
  size_t word;
  TimeSpan time;
  float probability;
};

// The words that are forced over one window, and what the model makes of each.
class ForcedText {
 public:
  // All arguments must outlive it.
  ForcedText(const Tokenizer& tokenizer, const Script& script, Forcing& forcing)
      : tokenizer_(tokenizer), script_(script), forcing_(forcing) {}

  // These return false if the model has no room for the word. A doubtful word is one that the
  // window's transcript does not have. An ad-lib is in the transcript alone, and is forced too, so
  // that the script's words are not stretched over it.
  bool add_word(size_t index, bool is_doubtful = false);
  bool add_ad_lib(std::span<const int> tokens);
  size_t unscored_tokens() const { return tokens_.size() - logprobs_.size(); }
  void score(Call& call);

  size_t size() const { return words_.size(); }
  // Above zero if the audio bears the word out, and below if it does not.
  float support(size_t word) const;
  // The log-probability of an ending after this many words.
  float ending(size_t count) const { return forcing_.ending(first_token(count)); }

  // The script's doubtful words that the audio does not bear out, once all are scored.
  std::set<size_t> refuted_words() const;

  struct Result {
    std::vector<Placement> placements;  // without the words that were not heard
    bool leaves_out_speech = false;
  };
  // For the first `count` words, which have been scored.
  Result place(size_t count, const AudioSpan& audio) const;

 private:
  struct Entry {
    std::optional<size_t> index;  // in the script
    size_t first_token;
    bool is_doubtful;
  };

  bool add(std::optional<size_t> index, std::span<const int> tokens, bool is_doubtful);
  size_t first_token(size_t word) const {
    return word < words_.size() ? words_[word].first_token : tokens_.size();
  }
  std::vector<float> spoken_logprobs(size_t word) const;
  float support_of_note(size_t note) const;
  bool is_surely_absent(size_t word) const;
  std::vector<bool> find_unsupported_runs(size_t count) const;

  const Tokenizer& tokenizer_;
  const Script& script_;
  Forcing& forcing_;
  std::vector<Entry> words_;
  std::vector<int> tokens_;
  std::vector<float> logprobs_;
};

}  // namespace harken
