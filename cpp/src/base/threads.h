#pragma once

#include <filesystem>
#include <optional>

namespace harken {

constexpr int kMaxThreads = 256;

// Those on which the process may run.
int usable_cores();

// One thread for each core that the process may use, up to OMP_NUM_THREADS, or without that, up to
// the number that still helps.
int default_threads();

// The cores' worth of time that Linux's control groups allow this process, if they limit it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace harken
