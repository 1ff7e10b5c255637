#include "base/threads.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace harken {
namespace {

// Without a limit, version 2 writes "max" and version 1 writes -1.
std::optional<double> quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path& root) {
  std::optional<double> least;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string name;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, name)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A parent's limit holds too, and a container sees its own group as the topmost.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (const std::filesystem::path& part : "." / std::filesystem::path(name).relative_path()) {
      const std::optional<double> quota = quota_of(group /= part);
      if (quota && (!least || *quota < *least)) least = quota;
    }
  }
  return least;
}

int usable_cores() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int default_threads() {
  constexpr int kMost = 8;  // decoding is bound by memory, and gains little beyond this
  double cores = usable_cores();
  // Threads that outrun the quota are all stopped until the next period, so it is rounded down.
  cores = std::min(cores, std::floor(cpu_quota().value_or(cores)));
  // The variable may be a list, whose first number is for the outermost level.
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const long asked = variable ? std::strtol(variable, nullptr, 10) : 0;
  const auto most = static_cast<int>(asked > 0 ? std::min<long>(asked, kMaxThreads) : kMost);
  return std::clamp(static_cast<int>(cores), 1, most);
}

}  // namespace harken

#if defined(__MINGW32__) && !defined(__clang__)
#include <cxxabi.h>

// When a thread ends, MinGW frees its thread_local objects' memory and runs their destructors in
// the order in which each was first asked for. The destructors must come first.
[[maybe_unused]] static const int kDestructorsFirst =
    abi::__cxa_thread_atexit([](void*) {}, nullptr, nullptr);
#endif
