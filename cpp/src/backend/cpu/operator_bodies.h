#pragma once

// What each custom operator does. operators.cpp names them and their attributes.

#include <array>

#include "backend/cpu/operator_call.h"
#include "backend/cpu/operators.h"
#include "kernels/formats/format.h"

namespace harken::onnx {

using Attributes = std::array<int, 4>;
template <class OwnPass>
using OperatorBody = void(const OperatorCall&, const Attributes&, OwnPass&);

// The weight format that a graph's `format` attribute selects.
const kernels::WeightFormat& weight_format(int number);

// product_operators.cpp
OperatorBody<Pass> dense, rescore;
OperatorBody<WhisperPass> convolution, encoder_output, rotated_embedding, palette_embedding;
// Also in product_operators.cpp, for bundles of formats 1 and 2 only.
OperatorBody<WhisperPass> linear, palette_linear;

// attention_operators.cpp
OperatorBody<WhisperPass> encoder_attention, encoder_attention_in_bytes, store_cross_keys,
    decoder_attention, cross_attention;

// conformer_operators.cpp
OperatorBody<Pass> quarter_plane, halve_plane;
OperatorBody<ConformerPass> relative_attention, gated_convolution;

}  // namespace harken::onnx
