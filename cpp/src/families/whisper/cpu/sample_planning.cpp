#include "families/whisper/cpu/sample_planning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

namespace harken::onnx {
namespace {

constexpr int kPositions = kWindowFrames - kLeastFrames;  // counted from that frame here
constexpr int kLastPosition = kPositions - 1;
// A position's keys and values of all layers are summed, with random signs, into this many numbers.
// That keeps distances to within about a tenth.
constexpr int kSketchSize = 256;

using Column = std::vector<float>;  // a number for each position

struct Likeness {
  std::vector<Column> distances;  // squared, between any two positions
  Column weights;
};

// Adds a matrix with a row for each position to the sketch, scaled so that all matrices count
// alike. Returns each row's squared distance from the mean row, relative to the median.
Column add_to_sketch(const float* rows, int stride, int width, std::mt19937& random,
                     std::vector<float>& sketch) {
  std::vector<float> mean(width);
  for (int p = 0; p < kPositions; ++p) {
    for (int i = 0; i < width; ++i) mean[i] += rows[p * stride + i] / kPositions;
  }
  Column spreads(kPositions);
  for (int p = 0; p < kPositions; ++p) {
    spreads[p] =
        std::transform_reduce(mean.begin(), mean.end(), rows + p * stride, 0.0F, std::plus(),
                              [](float a, float b) { return (a - b) * (a - b); });
  }
  Column sorted = spreads;
  std::ranges::nth_element(sorted, sorted.begin() + kPositions / 2);
  const float median = sorted[kPositions / 2] + 1e-12F;
  for (float& spread : spreads) spread /= median;

  std::vector<float> factors(width);
  for (float& factor : factors) factor = (random() % 2 == 0 ? 1.0F : -1.0F) / std::sqrt(median);
  for (int p = 0; p < kPositions; ++p) {
    for (int first = 0; first < width; first += kernels::kHeadSize) {
      float* sums = &sketch[p * kSketchSize + first % kSketchSize];
      for (int i = 0; i < kernels::kHeadSize; ++i) {
        sums[i] += (rows[p * stride + first + i] - mean[first + i]) * factors[first + i];
      }
    }
  }
  return spreads;
}

Likeness measure_likeness(const SilenceCache& cache) {
  Likeness likeness{std::vector(kPositions, Column(kPositions)), Column(kPositions, 1)};
  std::vector<float> sketch(static_cast<size_t>(kPositions) * kSketchSize);
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): a plan must be repeatable
  cache.for_each_site([&](std::span<const float> site) {
    const int stride = static_cast<int>(site.size() / kWindowFrames);
    const float* keys = &site[kLeastFrames * stride];
    const Column spreads = add_to_sketch(keys, stride, stride / 2, random, sketch);
    add_to_sketch(keys + stride / 2, stride, stride / 2, random, sketch);
    std::ranges::transform(spreads, likeness.weights, likeness.weights.begin(), std::ranges::max);
  });
  for (int a = 0; a < kPositions; ++a) {
    const std::span own(&sketch[a * kSketchSize], kSketchSize);
    for (int b = 0; b < a; ++b) {
      likeness.distances[a][b] = likeness.distances[b][a] =
          std::transform_reduce(own.begin(), own.end(), &sketch[b * kSketchSize], 0.0F, std::plus(),
                                [](float x, float y) { return (x - y) * (x - y); });
    }
  }
  return likeness;
}

// Starting from the last position, keeps adding the one that most lowers the weighted distance from
// all positions to their nearest chosen one.
std::vector<int> greedy_centres(const Likeness& likeness, int count) {
  std::vector<int> centres{kLastPosition};
  Column nearest = likeness.distances[kLastPosition];
  while (std::ssize(centres) < count) {
    Column gains(kPositions);
    for (int p = 0; p < kPositions; ++p) {
      const float weight = likeness.weights[p];
      const float now = nearest[p];
      const Column& distances = likeness.distances[p];
      for (int i = 0; i < kPositions; ++i) gains[i] += weight * (now - std::min(now, distances[i]));
    }
    for (const int centre : centres) gains[centre] = -1;
    centres.push_back(static_cast<int>(std::ranges::max_element(gains) - gains.begin()));
    std::ranges::transform(nearest, likeness.distances[centres.back()], nearest.begin(),
                           std::ranges::min);
  }
  return centres;
}

int nearest_of(std::span<const int> centres, const Column& distances) {
  return std::ranges::min(centres, {}, [&](int centre) { return distances[centre]; });
}

// Moves each centre to the middle of its cluster. The last position stays, since the convolutions
// see the window's edge there.
void recentre(const Likeness& likeness, std::vector<int>& centres) {
  std::vector<std::vector<int>> clusters(kPositions);
  for (const int centre : centres) clusters[centre].push_back(centre);
  for (int p = 0; p < kPositions; ++p) {
    if (clusters[p].empty()) clusters[nearest_of(centres, likeness.distances[p])].push_back(p);
  }
  for (int& centre : centres) {
    if (centre == kLastPosition) continue;
    const std::vector<int>& members = clusters[centre];
    centre = std::ranges::min(members, {}, [&](int candidate) {
      float sum = 0;
      for (const int p : members) sum += likeness.weights[p] * likeness.distances[candidate][p];
      return sum;
    });
  }
}

SamplePlan plan_with(const Likeness& likeness, std::vector<int> centres) {
  constexpr int kRounds = 5;
  for (int round = 0; round < kRounds; ++round) recentre(likeness, centres);
  std::ranges::sort(centres);
  // The positions before the first that can be sampled are never padding.
  SamplePlan plan{{}, std::vector(kWindowFrames, kWindowFrames - 1)};
  for (int p = 0; p < kLastPosition; ++p) {
    const auto later = std::ranges::upper_bound(centres, p);
    const auto first = std::ranges::binary_search(centres, p) ? later : centres.begin();
    plan.stand_ins[kLeastFrames + p] =
        kLeastFrames + nearest_of({first, centres.end()}, likeness.distances[p]);
  }
  for (const int centre : centres) plan.positions.push_back(kLeastFrames + centre);
  return plan;
}

}  // namespace

std::vector<SamplePlan> plan_samples(const SilenceCache& cache, std::span<const int> sizes) {
  const Likeness likeness = measure_likeness(cache);
  const std::vector<int> centres = greedy_centres(likeness, std::ranges::max(sizes));
  std::vector<SamplePlan> plans;
  for (const int size : sizes) {
    plans.push_back(plan_with(likeness, {centres.begin(), centres.begin() + size}));
  }
  return plans;
}

}  // namespace harken::onnx
