#pragma once

// A palettized matrix is an int8 one, grouped or rotated, with each byte replaced by an index of
// fewer bits:
//   table     kPaletteEntries bytes, each a weight plus 128; unused at 8 bits
//   indices   in groups of kPaletteGroup
//   starts    a 32-bit word for each column, and one more: where its outliers begin
//   outliers  added to the weights after scaling; a rotated matrix has none
// A group holds its indices' low 2 or 4 bits as one field, then any others as a second. A field of
// width w takes 32 w bytes, and has index i in byte i % (32 w), shifted left by w * (i / (32 w)).

#include <span>

#include "kernels/kernels.h"

namespace harken::kernels {

constexpr int kPaletteEntries = 64;
constexpr int kPaletteGroup = 256;

struct Outlier {
  uint16_t position;  // along the depth
  uint16_t half;
};

// The reference for Kernels::expand_palette.
void expand_palette(const std::byte* indices, int bits, const std::byte* table, int count,
                    std::byte* weights);

// A view of a palettized matrix. Offsets read from its bytes are untrusted, and are clamped.
class Palette {
 public:
  struct Shape {
    int depth = 0;
    int columns = 0;
    int bits = 0;
    int outliers = 0;

    bool is_valid() const;
    size_t bytes() const;
  };

  Palette(const Shape& shape, const std::byte* data);

  int bits() const { return shape_.bits; }
  const std::byte* table() const { return table_; }
  const std::byte* indices() const { return indices_; }
  size_t panel_bytes() const;
  bool has_outliers() const { return shape_.outliers > 0; }
  // Panels of int8 weights, valid until this thread's next call.
  const std::byte* panels(int first, int count, const Kernels& kernels) const;
  // Adds the outliers' part of a product, for the columns from `first` up to `end`.
  void add_outliers(const float* input, int rows, int first, int end, float* output) const;
  // One column's weights, as an embedding needs them.
  void read_column(int column, float scale, const Kernels& kernels, float* weights) const;

 private:
  std::span<const Outlier> outliers(int column) const;

  Shape shape_;
  const std::byte* table_;
  const uint32_t* starts_;
  const Outlier* outliers_;
  const std::byte* indices_;
};

}  // namespace harken::kernels
