#pragma once

#include "backend/cpu/operators.h"

namespace harken::onnx {

// One dense block of the speaker model CAM++, with the transition that follows it.
Operators dense_block_operators();

}  // namespace harken::onnx
