#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "families/whisper/decode/speculation.h"
#include "families/whisper/drafters/lookup.h"
#include "families/whisper/model.h"
#include "options/options.h"

namespace harken {

// The drafters that a call's options ask for, checked against its model.
class Drafting {
 public:
  struct Audio {
    std::span<const float> samples;  // must outlive the search
    std::shared_ptr<const EncodedAudio> audio;
    const std::string& language;
    bool timestamps;
    bool starts_recording;
  };

  Drafting(WhisperModel& model, const Options& options, std::vector<int> script,
           std::vector<std::string>& warnings);

  // Whether windows must be encoded with `keep_states`.
  bool needs_states() const { return needs_states_; }
  void add_drafters(Speculation& speculation, const Audio& window) const;

 private:
  const DrafterWeights* recurrent_for(const std::string& language) const;

  Engine& engine_;
  bool translates_;
  std::shared_ptr<const LookupText> script_;
  std::string name_;
  std::vector<const DrafterWeights*> recurrent_;
  Engine* draft_model_ = nullptr;
  bool automatic_ = false;
  bool needs_states_ = false;
};

}  // namespace harken
