#pragma once

namespace harken {

constexpr int kMaxThreads = 256;

// One for each core that the process may use, as far as they help.
int default_threads();

}  // namespace harken
