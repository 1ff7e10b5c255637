#pragma once

#include "recognition/recognizer.h"
#include "speakers/setup.h"

namespace harken {

// Throws what a call with these options would, and returns its warnings. It loads the other models
// that the options name.
inline std::vector<std::string> check_options(Model& model, const Options& options) {
  model.engine().check_process();
  std::vector<std::string> warnings = model.open_recognizer(options)->settings().warnings;
  if (!options.hypothesis_model.empty())
    model.hypothesis_model(utf8_path(options.hypothesis_model));
  if (!options.known_speakers.empty()) {
    Call call(model.engine(), kUrgent);
    std::ranges::move(prepare_speakers(model, options, call.yield).warnings,
                      std::back_inserter(warnings));
  }
  return warnings;
}

}  // namespace harken
