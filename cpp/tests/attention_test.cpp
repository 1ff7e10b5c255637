#include "kernels/attention.h"

#include <cmath>

#include "kernels/byte_attention.h"
#include "support.h"

namespace harken::kernels {
namespace {

using testing::FakeWorkers;
using testing::normal_values;

constexpr int kHeads = 3;
constexpr int kWidth = kHeads * kHeadSize;

// Softmax attention of one query over rows of keys, then values. Also gives the scores.
std::vector<double> plain_attention(const float* query, const std::vector<float>& rows, int head,
                                    std::vector<double>& scores) {
  scores.assign(rows.size() / (2 * kWidth), 0);
  std::vector<double> output(kHeadSize);
  double total = 0;
  for (size_t p = 0; p < scores.size(); ++p) {
    const float* key = &rows[p * 2 * kWidth + head * kHeadSize];
    for (int d = 0; d < kHeadSize; ++d) {
      scores[p] += double{query[head * kHeadSize + d]} * key[d] / 8;
    }
    total += std::exp(scores[p]);
    for (int d = 0; d < kHeadSize; ++d) output[d] += std::exp(scores[p]) * key[kWidth + d];
  }
  for (double& value : output) value /= total;
  return output;
}

double worst_difference(const float* found, std::span<const double> expected) {
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double difference = std::abs(found[i] - expected[i]);
    if (!(difference <= worst)) worst = std::isnan(difference) ? INFINITY : difference;
  }
  return worst;
}

std::vector<std::byte> packed(const std::vector<float>& rows, KeyLayout layout,
                              const Kernels& kernels) {
  std::vector<std::byte> bytes(layout.bytes());
  pack_keys(rows.data(), 2 * kWidth, layout, bytes.data(), kernels, FakeWorkers(2));
  return bytes;
}

TEST_CASE("attention over a window's keys and the cached silence equals that over both joined") {
  std::mt19937 random(1);
  for (const auto& [live, total] : {std::pair(1, 1),
                                    {15, 15},
                                    {17, 17},
                                    {16, 33},
                                    {250, 1500},
                                    {256, 257},
                                    {272, 1500},
                                    {1500, 1500}}) {
    const std::vector<float> own = normal_values(random, live * 2 * kWidth);
    const std::vector<float> silence = normal_values(random, total * 2 * kWidth);
    std::vector<float> joined = silence;
    std::ranges::copy(own, joined.begin());
    constexpr int kRows = 8;
    const std::vector<float> queries = normal_values(random, kRows * kWidth, 2);

    for (const Kernels* kernels : supported()) {
      for (const bool int8 : {false, true}) {
        INFO(kernels->name, " ", live, " of ", total, " int8 ", int8);
        const KeyLayout live_layout{kHeads, live, int8};
        const KeyLayout whole_layout{kHeads, total, int8};
        const auto live_bytes = packed(own, live_layout, *kernels);
        const auto silence_bytes = packed(silence, whole_layout, *kernels);
        const WindowKeys keys{KeyRange{live_layout, live_bytes.data(), 0, live},
                              KeyRange{whole_layout, silence_bytes.data(), live, total}};
        std::vector<float> scores(kRows * kHeads * live);
        std::vector<float*> places(kRows * kHeads);
        for (size_t i = 0; i < places.size(); ++i) places[i] = &scores[i * live];
        std::vector<float> output(queries.size());
        const QueryGroup all{0, kRows, keys};
        attend(queries.data(), kWidth, {&all, 1}, places, output.data(), *kernels, FakeWorkers(2));

        for (int i = 0; i < kRows * kHeads; ++i) {
          std::vector<double> exact_scores;
          const auto exact =
              plain_attention(&queries[i / kHeads * kWidth], joined, i % kHeads, exact_scores);
          CHECK(worst_difference(&output[i * kHeadSize], exact) < (int8 ? 0.05 : 1e-5));
          CHECK(worst_difference(places[i], std::span(exact_scores).first(live)) <
                (int8 ? 0.1 : 1e-5));
        }

        std::vector<float> regrouped(queries.size());
        // With the 6 and 2 rows above, these splits cover tiles of every height.
        for (const int split : {1, 5}) {
          const std::vector<QueryGroup> parts{
              {0, split, keys}, {split, 3, keys}, {split + 3, 5 - split, keys}};
          attend(queries.data(), kWidth, parts, {}, regrouped.data(), *kernels, FakeWorkers(1));
          CHECK(testing::same_bits(regrouped, output));
        }
      }
    }
  }
}

TEST_CASE("keys outside a range are ignored, and each key counts 2^doublings times") {
  std::mt19937 random(3);
  constexpr int kPositions = 600;
  const std::vector<float> rows = normal_values(random, kPositions * 2 * kWidth);
  const std::vector<float> query = normal_values(random, kWidth, 2);
  for (int trial = 0; trial < 12; ++trial) {
    WindowKeys keys;
    std::vector<float> written_out;
    std::vector<float> doublings(kPositions);
    for (float& each : doublings) each = std::log2(static_cast<float>(1 + random() % 5));
    for (KeyRange& range : keys) {
      range.first = std::uniform_int_distribution(0, kPositions - 1)(random);
      range.end = std::uniform_int_distribution(range.first + 1, kPositions)(random);
      if (random() % 4 != 0) range.doublings = doublings.data();
      for (int key = range.first; key < range.end; ++key) {
        const auto row = rows.begin() + key * 2 * kWidth;
        for (auto n = range.doublings ? std::lround(std::exp2(doublings[key])) : 1; n > 0; --n) {
          written_out.insert(written_out.end(), row, row + 2 * kWidth);
        }
      }
    }
    for (const Kernels* kernels : supported()) {
      const KeyLayout layout{kHeads, kPositions, trial % 2 == 0};
      const auto bytes = packed(rows, layout, *kernels);
      for (KeyRange& range : keys)
        std::tie(range.layout, range.packed) = std::pair(layout, bytes.data());
      std::vector<float> output(kWidth);
      const QueryGroup group{0, 1, keys};
      attend(query.data(), kWidth, {&group, 1}, {}, output.data(), *kernels, FakeWorkers(1));
      std::vector<double> scores;
      CHECK(worst_difference(output.data(), plain_attention(query.data(), written_out, 0, scores)) <
            (layout.int8 ? 0.03 : 1e-5));
      if (!layout.int8) continue;
      attend_in_bytes(query.data(), kWidth, {&group, 1}, output.data(), *kernels, CallingThread());
      CHECK(worst_difference(output.data(), plain_attention(query.data(), written_out, 0, scores)) <
            0.04);
    }
  }
}

TEST_CASE("8-bit attention is near the exact result, and independent of tiles and threads") {
  std::mt19937 random(4);
  constexpr int kRows = 105;
  const std::vector<float> queries = normal_values(random, kRows * kWidth, 2);
  for (const int count : {1, 15, 64, 65, 531}) {
    std::vector<float> rows = normal_values(random, count * 2 * kWidth);
    std::fill_n(&rows[(count / 2 * 2 + 1) * kWidth], kWidth, 0);  // an all-zero value
    const KeyLayout layout{kHeads, count, true};
    for (const Kernels* kernels : supported()) {
      INFO(std::string(kernels->name), " over ", count);
      const auto bytes = packed(rows, layout, *kernels);
      const auto attended = [&](std::initializer_list<int> sizes, int threads) {
        std::vector<QueryGroup> groups;
        for (int first = 0; const int size : sizes) {
          groups.push_back({first, size, {KeyRange{layout, bytes.data(), 0, count}}});
          first += size;
        }
        std::vector<float> output(queries.size(), NAN);
        attend_in_bytes(queries.data(), kWidth, groups, output.data(), *kernels,
                        FakeWorkers(threads));
        return output;
      };
      const std::vector<float> output = attended({kRows}, 1);
      for (int i = 0; i < kRows * kHeads; i += 7) {
        std::vector<double> scores;
        const auto exact = plain_attention(&queries[i / kHeads * kWidth], rows, i % kHeads, scores);
        CHECK(worst_difference(&output[i * kHeadSize], exact) < 0.08);
      }
      CHECK(testing::same_bits(attended({kRows}, 2), output));
      CHECK(testing::same_bits(attended({1, 9, 17, 33, 45}, 4), output));
    }
  }
}

TEST_CASE("attention over a token's history matches exact arithmetic") {
  std::mt19937 random(2);
  for (const int count : {1, 2, 7, 8, 9, 448}) {
    const std::vector<float> rows = normal_values(random, count * 2 * kWidth);
    const std::vector<float> query = normal_values(random, kWidth, 2);
    std::vector<const float*> cells(count);
    for (int p = 0; p < count; ++p) cells[p] = &rows[p * 2 * kWidth];
    for (const Kernels* kernels : supported()) {
      std::vector<float> scratch(kHeads * (count + 8));
      std::vector<float> output(kWidth, NAN);
      kernels->attend_history(
          {query.data(), cells.data(), count, 0, kWidth, kHeads, scratch.data(), output.data()});
      for (int head = 0; head < kHeads; ++head) {
        std::vector<double> scores;
        CHECK(worst_difference(&output[head * kHeadSize],
                               plain_attention(query.data(), rows, head, scores)) < 1e-5);
      }
    }
  }
}

}  // namespace
}  // namespace harken::kernels
