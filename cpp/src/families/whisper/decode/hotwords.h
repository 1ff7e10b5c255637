#pragma once

#include "families/whisper/decode/search.h"
#include "recognition/hotword_search.h"

namespace harken {

// Most trials fail at their second token. Extra rows in the next step, the probes, find that out
// without a step of their own, so a trial here follows only a few terms.
class WhisperHotwords final : public Search, HotwordSearch {
 public:
  WhisperHotwords(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                  SearchSettings settings)
      : Search(engine, std::move(audio), std::move(settings)),
        HotwordSearch(*settings_.hotwords, 2) {
    for (const DecodedToken& token : text().tokens) follow(token.id);
  }

 private:
  Hypothesis& text() { return live_.front().hypothesis; }

  void choose(std::span<const Distribution> next) override {
    if (choose_token(next.front())) start_trial();
    // A term that is cut off by a limit was not said.
    while (is_on_trial() && text().ending != Ending::open) try_next_option();
    if (text().ending == Ending::open) return;
    ended_.push_back(std::move(text()));
    live_.clear();
  }

  void start_trial() {
    saved_ = {text(), live_.front().processors, nullptr, live_.front().attention};
    saved_hidden_ = hidden_;
    const auto room = settings_.max_tokens - std::ssize(text().tokens);
    take(untried_.front());
    if (text().ending != Ending::open || room < 2 * Draft::kMaxTokens) return try_next_option();
    for (const Option& option : std::span(untried_).subspan(1)) {
      probes_.push_back(option.step.token);
    }
  }

  bool read_probes(std::span<float> logits) override {
    const size_t size = logits.size() / probes_.size();
    std::vector<Option> viable{untried_.front()};
    for (const Option& option : std::span(untried_).subspan(1)) {
      Sequence branch{saved_.hypothesis, saved_.processors};
      append(branch, {option.step.token, option.logprob, saved_.attention});
      if (can_go_on(option,
                    branch.processors.apply(branch.hypothesis.tokens, logits.first(size)))) {
        viable.push_back(option);
      }
      logits = logits.subspan(size);
    }
    probes_.clear();
    untried_.clear();
    if (viable.size() == 1) return false;
    untried_ = std::move(viable);
    do {
      try_next_option();
    } while (is_on_trial() && text().ending != Ending::open);
    return true;
  }

  void write(int token, float logprob) override {
    append(live_.front(), {token, logprob, live_.front().attention});
  }

  void rewind() override {
    text() = saved_.hypothesis;
    live_.front().processors = saved_.processors;
    live_.front().attention = saved_.attention;
    hidden_ = saved_hidden_;
  }

  Sequence saved_;  // without a slot
  std::vector<float> saved_hidden_;
};

}  // namespace harken
