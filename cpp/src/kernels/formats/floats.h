#pragma once

// Weights in 32 or 16 bits, as [panel][depth][column]. A tile of activations is plain rows.

#include "kernels/formats/format.h"

namespace harken::kernels {

extern const WeightFormat kFp32;
extern const WeightFormat kFp16;

constexpr int kFloatTileRows = 6;

}  // namespace harken::kernels
