#pragma once

#include "kernels/kernels.h"

namespace harken::kernels::vnni {

// The AVX2 set, with these two in AVX-512 VNNI. Its results have the same bits as AVX2's.
const Kernels& set();

void multiply_int8(const TileProduct& job);
void attend_int8(const AttentionTile& job);

}  // namespace harken::kernels::vnni
