// Each kernel against the portable one on the same input, and the choice among the sets.

#include <cmath>
#include <memory>

#include "base/error.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/linear.h"
#include "support.h"

namespace harken::kernels {
namespace {

using testing::normal_values;
using testing::same_bits;

bool close(std::span<const float> found, std::span<const float> expected, float tolerance) {
  return std::ranges::equal(found, expected, [&](float a, float b) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
  });
}

// Blocks differ in magnitude, so they get different multipliers. An `offset` takes their sums past
// 16 bits.
std::vector<float> uneven_row(std::mt19937& random, int size, float offset) {
  std::vector<float> row = normal_values(random, size);
  for (int i = 0; i < size; ++i) row[i] = (row[i] + offset) / (1 + i / kBlockDepth % 5 * 40);
  return row;
}

std::vector<Int8KeyBlock> packed(const std::vector<float>& keys, const std::vector<float>& values) {
  const int count = static_cast<int>(keys.size()) / kHeadSize;
  std::vector<Int8KeyBlock> blocks(ceil_div(count, kBlockKeys));
  for (int p = 0; p < count; p += kBlockKeys) {
    portable().pack_int8(&keys[p * kHeadSize], &values[p * kHeadSize], kHeadSize,
                         std::min(kBlockKeys, count - p), &blocks[p / kBlockKeys]);
  }
  return blocks;
}

std::vector<float> attended(const Kernels& kernels, const std::vector<float>& queries,
                            const std::vector<Int8KeyBlock>& blocks, int count) {
  std::vector<float> output(queries.size(), NAN);
  kernels.attend_int8({.queries = queries.data(),
                       .query_stride = kHeadSize,
                       .rows = static_cast<int>(queries.size()) / kHeadSize,
                       .spans = {{reinterpret_cast<const std::byte*>(blocks.data()), 0, count}},
                       .output = output.data(),
                       .output_stride = kHeadSize});
  return output;
}

// Two columns of each panel are at the bound on the norm, one of either sign.
std::vector<std::byte> bounded_weights(std::mt19937& random, int depth, int columns) {
  std::vector<std::byte> weights(depth * columns);
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t column = i / 4 % kPanelColumns;
    weights[i] = std::byte(column == 0 ? 128 + 52 : 128 - 52 + (column == 1 ? 0 : random() % 105));
  }
  return weights;
}

std::vector<float> awkward_rows(std::mt19937& random, int rows, int depth) {
  std::vector<float> input;
  for (int row = 0; row < rows; ++row) {
    const std::vector<float> values =
        row == 3 ? std::vector<float>(depth, 1) : uneven_row(random, depth, (row % 3 - 1) * 9);
    input.insert(input.end(), values.begin(), values.end());
  }
  return input;
}

std::unique_ptr<GroupedTile> grouped(const Kernels& kernels, std::span<const float> rows,
                                     int depth) {
  auto tile = std::make_unique<GroupedTile>();
  for (int row = 0; row * depth < std::ssize(rows); ++row) {
    kernels.grouped_int8.prepare_row(&rows[row * depth], depth, row,
                                     reinterpret_cast<std::byte*>(tile.get()));
  }
  return tile;
}

TEST_CASE("each set has loops for the machine's peaks") {
  const std::vector<float> values(2048, 1);
  for (const Kernels* set : supported()) {
    std::array<float, PeakLoops::kSinkSize> sink{};
    CHECK(set->peaks.read(values.data(), values.size(), sink.data()) == 8192);
    CHECK(sink[0] == 1);
    CHECK(set->peaks.bytes(1, sink.data()) >= set->peaks.floats(1, sink.data()));
  }
}

TEST_CASE("grouped int8 products have the same bits in every set") {
  std::mt19937 random(1);
  for (const int depth : {32, 96, 416, kMaxDepth}) {
    for (int rows = 1; rows <= GroupedTile::kRows; ++rows) {
      const int panels = 1 + (rows + depth / kBlockDepth) % kStreamedPanels;
      const int columns = panels * kPanelColumns;
      const std::vector<std::byte> weights = bounded_weights(random, depth, columns);
      const auto tile = grouped(portable(), awkward_rows(random, rows, depth), depth);
      const std::vector<float> column_scales = normal_values(random, columns);
      const auto product = [&](const Kernels& kernels) {
        // The gaps between the rows must stay as they are.
        std::vector<float> output(GroupedTile::kRows * (columns + 3), 7);
        kernels.grouped_int8.multiply({.activations = reinterpret_cast<std::byte*>(tile.get()),
                                       .rows = rows,
                                       .depth = depth,
                                       .panels = panels,
                                       .weights = weights.data(),
                                       .column_scales = column_scales.data(),
                                       .output = output.data(),
                                       .output_stride = columns + 3});
        return output;
      };
      const std::vector<float> expected = product(portable());
      for (const Kernels* kernels : supported()) {
        INFO(std::string(kernels->name), " ", rows, "x", depth, "x", columns);
        CHECK(same_bits(product(*kernels), expected));
      }
    }
  }
}

TEST_CASE("rotated products match the portable ones bit for bit in every set with dot products") {
  std::mt19937 random(6);
  for (const int depth : {kRotationSize, 3 * kRotationSize, kMaxDepth}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 16, 17, 39}) {
      const int columns = (1 + rows % 7) * kPanelColumns;
      const std::vector<std::byte> weights = bounded_weights(random, depth, columns);
      const std::vector<float> input = awkward_rows(random, rows, depth);
      const std::vector<float> scales = normal_values(random, columns);
      const auto product = [&](const Kernels& kernels) {
        std::vector<float> output(rows * columns);
        apply({&kRotatedInt8, depth, columns, weights.data(), scales.data()}, input.data(), rows,
              nullptr, output.data(), kernels, CallingThread());
        return output;
      };
      const std::vector<float> expected = product(portable());
      for (const Kernels* kernels : supported()) {
        INFO(std::string(kernels->name), " ", rows, "x", depth, "x", columns);
        if (kernels->attend_in_bytes) CHECK(same_bits(product(*kernels), expected));
      }
    }
  }
}

TEST_CASE("grouped rows match the portable ones but for rounding, and keep their bounds") {
  std::mt19937 random(2);
  for (const int size : {32, 96, 416}) {
    for (const auto& input :
         {uneven_row(random, size, 0), uneven_row(random, size, -9), std::vector<float>(size)}) {
      const auto expected = grouped(portable(), input, size);
      for (const Kernels* kernels : supported()) {
        INFO(std::string(kernels->name), " ", size);
        const auto tile = grouped(*kernels, input, size);
        CHECK(std::abs(tile->row_scales[0] / expected->row_scales[0] - 1) < 1e-6);
        for (int b = 0; b < size / kBlockDepth; ++b) {
          const ActivationBlock& block = tile->blocks[b][0];
          int sums[2] = {};
          int squares[2] = {};
          for (int i = 0; i < kBlockDepth; ++i) {
            CHECK(std::abs(block.values[i] - expected->blocks[b][0].values[i]) <= 1);
            sums[i / 2 % 2] += block.values[i];
            squares[i / 2 % 2] += block.values[i] * block.values[i];
          }
          for (int lane = 0; lane < 2; ++lane) {
            CHECK(block.multipliers[lane] == expected->blocks[b][0].multipliers[lane]);
            CHECK(block.offsets[lane] == static_cast<int16_t>(-128 * sums[lane]));
            CHECK(squares[lane] <= kActivationNorm * kActivationNorm);
          }
        }
      }
    }
  }
}

TEST_CASE("LayerNorm and each way to finish a row match the portable ones") {
  std::mt19937 random(3);
  const std::vector<float> input = normal_values(random, 416, 4);
  const std::vector<float> first = normal_values(random, 416);
  const std::vector<float> second = normal_values(random, 416);
  for (const Kernels* kernels : supported()) {
    INFO(std::string(kernels->name));
    for (const int size : {32, 96, 416}) {
      std::vector<float> found = input;
      std::vector<float> expected = input;
      kernels->layer_norm(input.data(), first.data(), second.data(), size, found.data());
      portable().layer_norm(input.data(), first.data(), second.data(), size, expected.data());
      CHECK(close(found, expected, 2e-6));
    }
    for (const int size : {8, 24, 408}) {
      for (int parts = 0; parts < 16; ++parts) {
        const auto finished = [&](const Kernels& set) {
          std::vector<float> row = input;
          set.finish_row(row.data(), size, parts & 1 ? first.data() : nullptr,
                         static_cast<Activation>(parts / 4), parts & 2 ? second.data() : nullptr);
          return row;
        };
        CHECK(close(finished(*kernels), finished(portable()), 2e-6));
      }
    }
  }
}

TEST_CASE("every set expands a palette as the portable one does") {
  std::mt19937 random(9);
  constexpr int kCount = 3 * kPaletteGroup;
  std::vector<std::byte> noise(kCount);
  for (std::byte& byte : noise) byte = static_cast<std::byte>(random());
  for (const int bits : {2, 3, 4, 6}) {
    const auto expanded = [&](const Kernels& kernels) {
      std::vector<std::byte> weights(kCount);
      kernels.expand_palette(&noise[kPaletteEntries], bits, noise.data(), kCount, weights.data());
      return weights;
    };
    for (const Kernels* kernels : supported()) CHECK(expanded(*kernels) == expanded(portable()));
  }
}

TEST_CASE("every set packs keys in the portable layout") {
  std::mt19937 random(4);
  for (const int count : {1, 2, 7, 15, 16}) {
    const std::vector<float> keys = normal_values(random, count * kHeadSize);
    const std::vector<float> values = normal_values(random, count * kHeadSize);
    const Int8KeyBlock expected = packed(keys, values)[0];
    for (const Kernels* kernels : supported()) {
      INFO(std::string(kernels->name), " ", count);
      Int8KeyBlock block;
      std::memset(&block, 0x55, sizeof block);
      kernels->pack_int8(keys.data(), values.data(), kHeadSize, count, &block);
      int worst = 0;
      for (int p = 0; p < kBlockKeys; ++p) {
        for (int d = 0; d < kHeadSize; ++d) {
          worst = std::max(
              {worst, std::abs(block.keys[d / 2][p][d % 2] - expected.keys[d / 2][p][d % 2]),
               std::abs(block.values[p / 2][d][p % 2] - expected.values[p / 2][d][p % 2])});
        }
      }
      CHECK(worst <= 1);
      CHECK(close(block.key_scales, expected.key_scales, 1e-9));
      CHECK(close(block.value_scales, expected.value_scales, 1e-9));
    }
  }
}

TEST_CASE("int8 attention matches the portable one over the same packed keys") {
  std::mt19937 random(5);
  for (const int count : {1, 15, 17, 256, 257, 531}) {
    const auto blocks =
        packed(normal_values(random, count * kHeadSize), normal_values(random, count * kHeadSize));
    for (int rows = 1; rows <= kTileRows; ++rows) {
      const std::vector<float> queries = normal_values(random, rows * kHeadSize, 2);
      const std::vector<float> expected = attended(portable(), queries, blocks, count);
      for (const Kernels* kernels : supported()) {
        INFO(std::string(kernels->name), " ", rows, " over ", count);
        const std::vector<float> found = attended(*kernels, queries, blocks, count);
        CHECK(close(found, expected, 1e-3));
        if (kernels->name == std::string_view("vnni")) {
          CHECK(same_bits(found, attended(choose("avx2"), queries, blocks, count)));
        }
      }
    }
  }
}

TEST_CASE("int8 attention does not overflow when every factor is at its largest") {
  constexpr int kCount = 512;
  for (const float sign : {1.0F, -1.0F}) {
    const std::vector<float> same(kCount * kHeadSize, sign);
    const std::vector<float> query(kHeadSize, sign);
    for (const Kernels* kernels : supported()) {
      INFO(std::string(kernels->name));
      CHECK(close(attended(*kernels, query, packed(same, same), kCount), query, 1e-4));
    }
  }
}

TEST_CASE("a set is chosen by name, and the fastest by default") {
  for (const Kernels* kernels : supported()) CHECK(&choose(kernels->name) == kernels);
  CHECK(&choose("") == supported().back());
  CHECK_THROWS_WITH_AS(choose("sse"), doctest::Contains("can run are: portable"), Error);
}

// tests/native/test_kernel_sets.py reads this message, to know which sets a run has tested.
TEST_CASE("the set in use is a supported one") {
  std::string names;
  for (const Kernels* kernels : supported()) names += std::string(kernels->name) + " ";
  const std::string chosen = best().name;
  CHECK(&choose(chosen) == &best());
  MESSAGE("kernel sets: ", names, "(using ", chosen, ")");
}

}  // namespace
}  // namespace harken::kernels
