#pragma once

#include <array>
#include <span>
#include <vector>

#include "families/whisper/cpu/silence_cache.h"

namespace harken::onnx {

// What the compiler tries if the silence cache fails its check. On clear speech turbo passes with
// 48, but on recorded speech that changes its text and language about twice as much as 96.
inline constexpr std::array kSampleSizes{96, 192};

// A plan for each of the `sizes`. The positions are clustered by their cached keys and values
// (k-medoids), and each cluster is sampled at its centre. Positions with unusual keys weigh more,
// since those are the ones that attention reads most.
std::vector<SamplePlan> plan_samples(const SilenceCache& cache, std::span<const int> sizes);

}  // namespace harken::onnx
