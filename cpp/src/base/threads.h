#pragma once

namespace harken {

constexpr int kMaxThreads = 256;

// One thread for each core that the process may use, up to the number that still helps.
int default_threads();

}  // namespace harken
