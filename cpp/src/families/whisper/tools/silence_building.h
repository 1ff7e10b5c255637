#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "engine/call.h"
#include "families/whisper/bundle.h"

namespace harken {

// Clips are 16 kHz speech of a few seconds, some of them shorter than the shortest encoded window.
void build_silence_cache(Engine& engine, std::span<const std::vector<float>> clips,
                         const std::filesystem::path& file, Call& call);

}  // namespace harken
