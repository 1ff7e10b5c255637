#pragma once

#include <span>

#include "kernels/kernels.h"

namespace harken::kernels {

// A view of a palettized matrix, laid out as layout.h says. Nothing in its bytes is trusted.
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

  // One panel of int8 weights, valid until this thread asks for another.
  const std::byte* panel(int index, const Kernels& kernels) const;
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
