#pragma once

#include <array>

namespace harken {

// What an operator had to do. A multiplication and an addition are two operations.
struct Work {
  double int8_operations = 0;
  double float_operations = 0;
  double stored_bytes = 0;  // of weights and cached keys, which come from memory
  // Of its last product: rows, depth and columns. Of attention: queries, width and keys.
  std::array<int, 3> shape{};

  static Work of(std::array<int, 3> shape, double operations, bool is_int8, double stored_bytes) {
    return {is_int8 ? operations : 0, is_int8 ? 0 : operations, stored_bytes, shape};
  }

  void add(const Work& more) {
    int8_operations += more.int8_operations;
    float_operations += more.float_operations;
    stored_bytes += more.stored_bytes;
    shape = more.shape;
  }
};

}  // namespace harken
