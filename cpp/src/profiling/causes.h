#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/profile.h"

namespace harken {

// Some time, split by what it went on. docs/profiling.md explains the parts.
struct Causes {
  double next_pass = 0;
  double other_calls = 0;
  double cpu_wait = 0;
  double rule = 0;
  std::map<std::string, double> stages;  // of computing

  double computing() const;
  void add(const Causes& more, double share);
};

struct WordDelay {
  std::string stream;
  Profile::Word word;
  double delay;  // from its end until it was confirmed; the causes add up to it
  Causes causes;
};

// For each confirmed word, in each stream's order. A stream's time is that of its audio, as if it
// had been fed live.
std::vector<WordDelay> word_delays(const Profile& profile);

// Of the time in all the stages.
Causes busy_time(const Profile& profile);

}  // namespace harken
