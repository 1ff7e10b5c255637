#include "families/whisper/drafters/drafting.h"

#include <algorithm>

#include "base/error.h"
#include "families/whisper/drafters/draft_model.h"
#include "families/whisper/drafters/recurrent.h"
#include "text/languages.h"

namespace harken {

Drafting::Drafting(WhisperModel& model, const Options& options, std::vector<int> script,
                   std::vector<std::string>& warnings)
    : engine_(model.engine()),
      translates_(options.translates()),
      name_(options.drafter),
      automatic_(name_ == "auto") {
  if (!script.empty()) script_ = std::make_shared<LookupText>(std::move(script));
  const std::filesystem::path path = utf8_path(name_);
  const bool greedy = options.beam_size == 1 && options.temperature.front() == 0;
  if (automatic_) {
    if (!greedy || translates_) return;
    for (const std::filesystem::path& file : model.own_drafters()) {
      try {
        recurrent_.push_back(&model.drafter(file));
      } catch (const Error& error) {
        warnings.push_back(std::string(error.what()) + "; decoding went on without it");
      }
    }
  } else if (std::error_code failure; std::filesystem::is_directory(path, failure)) {
    draft_model_ = &model.draft_model(path);
    check_draft_model(whisper_bundle(engine_), whisper_bundle(*draft_model_));
  } else if (!name_.empty()) {
    recurrent_.push_back(&model.drafter(path));
  }
  if (!greedy) recurrent_.clear();
  needs_states_ = draft_model_
                      ? shares_encoder(whisper_bundle(engine_), whisper_bundle(*draft_model_))
                  : options.language ? recurrent_for(language_code(*options.language)) != nullptr
                                     : !recurrent_.empty();
}

// A drafter that is chosen automatically is used only for the languages that it was trained on.
const DrafterWeights* Drafting::recurrent_for(const std::string& language) const {
  const auto found = std::ranges::find_if(recurrent_, [&](const DrafterWeights* weights) {
    return !automatic_ || std::ranges::count(weights->languages, language) > 0;
  });
  return found == recurrent_.end() ? nullptr : *found;
}

void Drafting::add_drafters(Speculation& speculation, const Audio& window) const {
  const std::string use = " " + window.language + (translates_ ? " translated" : "");
  if (script_) {
    speculation.add("lookup" + use,
                    std::make_unique<LookupDrafter>(script_, whisper_bundle(engine_).vocabulary(),
                                                    window.starts_recording));
  }
  if (draft_model_) {
    speculation.add(name_ + use,
                    std::make_unique<ModelDrafter>(engine_, *draft_model_, window.samples,
                                                   window.audio, window.timestamps));
  } else if (const DrafterWeights* weights = recurrent_for(window.language);
             weights && needs_states_) {
    speculation.add(name_ + use,
                    std::make_unique<RecurrentDrafter>(engine_, *weights, window.audio));
  }
}

}  // namespace harken
