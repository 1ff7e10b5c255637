#pragma once

#include <filesystem>
#include <memory>

#include "backend/backend.h"
#include "backend/onnx/session.h"
#include "base/profiler.h"
#include "families/parakeet/shape.h"

namespace harken {

// Runs a transducer bundle's graphs on the CPU. A slot holds the predictor's state after each of
// its tokens, and a row's logits are the joint's for that state and the row's frame. If there is a
// `device_encoder`, it runs in place of the bundle's encoder.
std::unique_ptr<Backend> open_transducer_backend(const std::filesystem::path& bundle,
                                                 const TransducerShape& shape, int threads,
                                                 Profiler& profiler,
                                                 std::unique_ptr<onnx::Session> device_encoder);

}  // namespace harken
