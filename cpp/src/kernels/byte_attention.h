#pragma once

// Attention with queries and softmax weights in 8 bits too, which the encoder's accuracy allows.

#include "kernels/attention.h"

namespace harken::kernels {

// Like `attend`, over int8 keys. A kernel set without byte dot products falls back to `attend`.
void attend_in_bytes(const float* queries, int stride, std::span<const QueryGroup> groups,
                     float* output, const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
