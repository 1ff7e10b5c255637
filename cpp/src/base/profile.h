#pragma once

// What a profiler records. Times are seconds since it began, unless they are a stream's own.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/work.h"

namespace harken {

struct Profile {
  struct Span {
    std::string name;
    double start = 0;
    double duration = 0;
    int thread = 0;    // numbered as they appear
    double cpu = 0;    // of that thread
    std::string call;  // such as "stream 3"
  };

  // One run of a node of a graph. The span's name is its kind.
  struct Operator {
    Span span;
    std::string node;
    std::string layer;
    std::string shape;
    Work work;
    double bytes = 0;  // all that it read and wrote
  };

  struct Sample {
    std::string name;
    double time = 0;
    double value = 0;
  };

  struct Word {
    std::string text;
    double end = 0;  // on the stream's clock
  };

  // One update of a stream.
  struct Pass {
    Span span;
    double cpu_wait = 0;      // for which the process's threads were ready, but had no CPU
    double fed = 0;           // the seconds of audio that had arrived when it began
    double heard = 0;         // and those that it covered
    std::vector<Word> shown;  // for the first time
    std::vector<Word> confirmed;
    bool is_hypothesis_model = false;
  };

  std::vector<Span> spans;
  std::vector<Operator> operators;
  std::vector<Sample> samples;
  std::vector<Pass> passes;
  std::map<std::string, int64_t, std::less<>> counters;
  double cpu_wait = 0;
  int threads = 1;
  bool is_on_device = false;  // where a thread that sleeps is waiting for that
};

}  // namespace harken
