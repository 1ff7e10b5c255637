#pragma once

// Runs a folder's fp16 graphs of stock operators on one of ONNX Runtime's providers.

#include <filesystem>
#include <memory>

#include "backend/onnx/provider.h"
#include "backend/runner.h"

namespace harken::onnx {

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& folder,
                                            const Provider& provider, int threads);

// The encoder alone, with a session of fixed shapes for each length, opened when it is first used.
std::unique_ptr<device::Runner> open_encoder_runner(const std::filesystem::path& folder,
                                                    const Provider& provider, int threads);

}  // namespace harken::onnx
