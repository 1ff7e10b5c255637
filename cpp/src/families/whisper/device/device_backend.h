#pragma once

#include <memory>

#include "backend/runner.h"
#include "base/profiler.h"
#include "families/whisper/backend.h"
#include "families/whisper/device/layout.h"

namespace harken::device {

// A back end that runs Whisper on the runner's programs. If `decoder` is given, the runner runs
// only the encoder, and `decoder` does the rest.
std::unique_ptr<Backend> make_backend(std::shared_ptr<Runner> runner, const Layout& layout,
                                      const Architecture& architecture, Profiler& profiler,
                                      std::unique_ptr<Backend> decoder);

}  // namespace harken::device
