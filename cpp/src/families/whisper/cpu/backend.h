#pragma once

#include <filesystem>
#include <memory>

#include "base/profiler.h"
#include "families/whisper/backend.h"

namespace harken {

// Runs a Whisper bundle's graphs on the CPU. `silence_cache` is read only if that is the padding.
std::unique_ptr<Backend> open_whisper_backend(const std::filesystem::path& bundle,
                                              const Architecture& architecture, PaddingKind padding,
                                              const std::filesystem::path& silence_cache,
                                              int threads, Profiler& profiler);

}  // namespace harken
