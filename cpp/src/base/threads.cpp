#include "base/threads.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <thread>

namespace harken {

int default_threads() {
  constexpr int kMost = 8;  // decoding is bound by memory, and gains little beyond this
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) cores = CPU_COUNT(&set);
#endif
  return std::clamp(cores, 1, kMost);
}

}  // namespace harken
