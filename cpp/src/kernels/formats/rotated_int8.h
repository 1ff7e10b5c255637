#pragma once

// The layout and bounds of grouped_int8.h, for weights that expect rotated activations. Rotation
// spreads a row's outliers over 128 values, so one scale serves the whole row and the product is a
// plain sum of bytes.
//
// Each 128 activations have their signs flipped as `is_flipped` says, and are then multiplied by
// Sylvester's Hadamard matrix of ones and minus ones. The weights are stored with the same done to
// them, divided by 128.

#include "kernels/formats/format.h"

namespace harken::kernels {

extern const WeightFormat kRotatedInt8;

constexpr int kRotationSize = 128;

// Without these flips, the mean of 128 values would all go into the first of them.
constexpr bool is_flipped(int index) {
  const int shared = index & index >> 4;
  return ((shared ^ shared >> 1 ^ shared >> 2) & 1) != 0;
}

// The reference for ConformerKernels::quantise_panel.
void quantise_rotated_panel(float* panel, int depth, std::byte* weights, float* scales);

// Turns stored weights, already scaled, back into the model's.
void undo_rotation(float* weights, int depth);

}  // namespace harken::kernels
