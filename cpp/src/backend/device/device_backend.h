#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/device/layout.h"
#include "backend/device/runner.h"
#include "base/profiler.h"

namespace harken::device {

// Whisper on the runner's programs. If `decoder` is given, only the encoder is, and that back end
// does the rest.
std::unique_ptr<Backend> make_backend(std::shared_ptr<Runner> runner, const Layout& layout,
                                      const Architecture& architecture, Profiler& profiler,
                                      std::unique_ptr<Backend> decoder);

}  // namespace harken::device
