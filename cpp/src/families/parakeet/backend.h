#pragma once

#include <filesystem>
#include <memory>

#include "families/parakeet/encoder.h"

namespace harken {

// Runs a transducer's predictor and joint on the CPU. A slot holds the predictor's state after each
// of its tokens, and a row's logits are the joint's for that state and the row's frame.
std::unique_ptr<Backend> open_transducer_backend(const std::filesystem::path& bundle,
                                                 const TransducerShape& shape, int threads,
                                                 Profiler& profiler,
                                                 std::unique_ptr<onnx::TransducerEncoder> encoder);

}  // namespace harken
