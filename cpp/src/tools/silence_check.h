#pragma once

// The compiler's two steps for a silence cache: building it, and deciding whether the checkpoint
// can be trusted with it.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/call.h"

namespace harken {

// Clips are 16 kHz speech of a few seconds, some of them shorter than the shortest encoded window.
void build_silence_cache(Engine& engine, std::span<const std::vector<float>> clips,
                         const std::filesystem::path& file, Call& call);

struct SilenceVerdict {
  // The mean Kullback-Leibler divergence of the next token, with the cache, from that without.
  double divergence = 0;
  std::string fault;  // empty if the cache is safe
};

// Compares decoding with and without the cache, on an English clip that was not used to build it.
SilenceVerdict check_silence_cache(Engine& engine, std::span<const float> clip, Call& call);

}  // namespace harken
