#pragma once

// The integer loops of the AVX2 set at 512 bits. Their results have the same bits as AVX2's.

#include "kernels/kernels.h"

namespace harken::kernels::vnni {

void multiply_int8(const TileProduct& job);
void attend_int8(const AttentionTile& job);

}  // namespace harken::kernels::vnni
