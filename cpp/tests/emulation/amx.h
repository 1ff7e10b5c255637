#pragma once

// The AMX instructions that the kernels use, as Intel's manual defines them. Using a register
// without a valid configuration aborts, as it would fault on a CPU.

#include <immintrin.h>

#include <cassert>
#include <cstdint>
#include <cstring>

namespace emulated {

struct TileConfig {
  uint8_t palette;
  uint8_t reserved[15];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};

struct Tile {
  int rows = 0;
  int row_bytes = 0;
  uint8_t bytes[16][64] = {};
};

inline thread_local Tile tiles[8];

inline Tile& configured(int index) {
  assert(tiles[index].rows > 0);
  return tiles[index];
}

inline void load_config(const void* address) {
  TileConfig config;
  std::memcpy(&config, address, sizeof config);
  assert(config.palette == 1);
  for (int i = 0; i < 16; ++i) {
    assert(config.rows[i] <= (i < 8 ? 16 : 0) && config.row_bytes[i] <= (i < 8 ? 64 : 0));
    if (i < 8) tiles[i] = {config.rows[i], config.row_bytes[i]};
  }
}

inline void release() {
  for (Tile& tile : tiles) tile = {};
}

inline void zero(int index) { std::memset(configured(index).bytes, 0, sizeof(Tile::bytes)); }

inline void load(int index, const void* address, size_t stride) {
  Tile& tile = configured(index);
  for (int row = 0; row < tile.rows; ++row) {
    std::memcpy(tile.bytes[row], static_cast<const char*>(address) + row * stride, tile.row_bytes);
  }
}

inline void store(int index, void* address, size_t stride) {
  const Tile& tile = configured(index);
  for (int row = 0; row < tile.rows; ++row) {
    std::memcpy(static_cast<char*>(address) + row * stride, tile.bytes[row], tile.row_bytes);
  }
}

inline void signed_by_unsigned(int sums_index, int left_index, int right_index) {
  Tile& sums = configured(sums_index);
  const Tile& left = configured(left_index);
  const Tile& right = configured(right_index);
  assert(sums.rows == left.rows && sums.row_bytes == right.row_bytes &&
         left.row_bytes == 4 * right.rows);
  for (int row = 0; row < sums.rows; ++row) {
    int32_t totals[16];
    std::memcpy(totals, sums.bytes[row], sizeof totals);
    for (int k = 0; k < left.row_bytes; ++k) {
      for (int column = 0; column < sums.row_bytes / 4; ++column) {
        totals[column] +=
            static_cast<int8_t>(left.bytes[row][k]) * right.bytes[k / 4][4 * column + k % 4];
      }
    }
    std::memcpy(sums.bytes[row], totals, sizeof totals);
  }
}

}  // namespace emulated

#undef _tile_dpbsud
#undef _tile_loadd
#undef _tile_stored
#undef _tile_zero

#define _tile_dpbsud emulated::signed_by_unsigned
#define _tile_loadconfig emulated::load_config
#define _tile_loadd emulated::load
#define _tile_release emulated::release
#define _tile_stored emulated::store
#define _tile_zero emulated::zero
