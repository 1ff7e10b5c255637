#pragma once

// Attention with queries and softmax weights in 8 bits too, which the encoder's accuracy allows.

#include "kernels/attention.h"

namespace harken::kernels {

// As `attend`, over int8 keys. A set without dot products of bytes gives just what that does.
void attend_in_bytes(const float* queries, int stride, std::span<const QueryGroup> groups,
                     float* output, const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
