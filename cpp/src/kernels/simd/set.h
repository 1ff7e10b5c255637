#pragma once

#include "kernels/kernels.h"

namespace harken::kernels::simd {

// rows.cpp
void layer_norm(const float* input, const float* gain, const float* bias, int size, float* output);
void quantise_row(const float* input, int depth, int row, std::byte* tile);
void rotate_and_quantise_row(const float* input, int depth, int row, std::byte* tile);
void finish_row(float* row, int size, const float* bias, Activation activation,
                const float* residual);
float maximum(const float* values, int size);
float sum_exp(const float* values, int size, float shift);

// float_products.cpp
void multiply_fp32(const TileProduct& job);
void multiply_fp16(const TileProduct& job);

// palette.cpp
void expand_palette(const std::byte* indices, int bits, const std::byte* table, int count,
                    std::byte* weights);

// packing.cpp, float_attention.cpp and history.cpp
void pack_int8(const float* keys, const float* values, int stride, int count, void* destination);
void attend_float(const AttentionTile& job);
void attend_history(const HistoryAttention& job);

// product.cpp and attention.cpp of avx2/ or neon/
void multiply_int8(const TileProduct& job);
void attend_int8(const AttentionTile& job);

}  // namespace harken::kernels::simd
