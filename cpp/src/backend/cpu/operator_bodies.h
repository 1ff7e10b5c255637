#pragma once

// What each custom operator does. operators.cpp names them and their attributes.

#include <array>

#include "backend/cpu/operator_call.h"
#include "backend/cpu/operators.h"

namespace harken::onnx {

using Attributes = std::array<int, 4>;
using OperatorBody = void(const OperatorCall&, const Attributes&, Pass&);

// product_operators.cpp
OperatorBody dense, rescore, convolution, encoder_output, rotated_embedding, palette_embedding;
// Also in product_operators.cpp, for bundles of formats 1 and 2 only.
OperatorBody linear, palette_linear;

// attention_operators.cpp
OperatorBody encoder_attention, encoder_attention_in_bytes, store_cross_keys, decoder_attention,
    cross_attention;

}  // namespace harken::onnx
