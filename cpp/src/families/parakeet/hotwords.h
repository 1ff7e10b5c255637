#pragma once

#include "families/parakeet/search.h"
#include "recognition/hotword_search.h"

namespace harken {

// Blanks cost nothing, and never start a trial, since they only say that the next token has yet to
// be heard.
class TransducerHotwords final : public TransducerSearch, HotwordSearch {
 public:
  TransducerHotwords(Engine& engine, const TransducerShape& shape,
                     std::shared_ptr<const EncodedAudio> audio, TransducerSettings settings,
                     const TermTrie& trie)
      : TransducerSearch(engine, shape, std::move(audio), std::move(settings)),
        HotwordSearch(trie, 4) {
    for (const EmittedToken& token : tokens()) follow(token.id);
  }

 private:
  void choose(const Distribution& next, int duration) override {
    duration_ = duration;
    if (next.best == shape_.blank) {
      emit(shape_.blank, 0, duration);
    } else if (choose_token(next)) {
      saved_ = {place(), duration};
      try_next_option();
    }
    // A term that is cut off by the audio's end was not said.
    while (is_on_trial() && done() && !completes_term(shape_.blank)) try_next_option();
  }

  void write(int token, float logprob) override { emit(token, logprob, duration_); }
  void rewind() override {
    return_to(saved_.first);
    duration_ = saved_.second;
  }

  int duration_ = 0;  // of the token that is being chosen
  std::pair<Place, int> saved_;
};

}  // namespace harken
