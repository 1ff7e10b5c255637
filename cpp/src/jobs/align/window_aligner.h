#pragma once

#include <vector>

#include "jobs/align/forced_text.h"
#include "jobs/align/matching.h"
#include "recognition/language_tracker.h"
#include "recognition/window_job.h"

namespace harken {

// Finds the script's words in one window after another.
//
// It first forces the words that come next, which costs less than transcribing. If they do not
// account for the window's speech, the script and the recording differ there. It then transcribes
// the window, finds that text in the script, and forces the words that it matched. A model that
// cannot force a text always transcribes.
class WindowAligner {
 public:
  WindowAligner(const Recognizer& recognizer, const Script& script)
      : recognizer_(recognizer),
        script_(script),
        matcher_(script),
        languages_(recognizer.settings()) {}

  // In order of time. `expected` is the word that should come first.
  std::vector<Placement> align(const AudioWindow& window, size_t expected, Call& call);
  const LanguageTracker& languages() const { return languages_; }

 private:
  const Recognizer& recognizer_;
  const Script& script_;
  ScriptMatcher matcher_;
  LanguageTracker languages_;
};

}  // namespace harken
