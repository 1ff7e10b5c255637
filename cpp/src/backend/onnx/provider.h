#pragma once

// ONNX Runtime's execution providers.

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "backend/onnx/session.h"

namespace harken::onnx {

constexpr const char* kCpuProvider = "CPUExecutionProvider";
constexpr const char* kCudaProvider = "CUDAExecutionProvider";
constexpr const char* kCoreMlProvider = "CoreMLExecutionProvider";

struct Provider {
  std::string name;
  int index = 0;
};

// The providers that the library was built with, whether or not they can start.
std::vector<std::string> available_providers();
[[noreturn]] void refuse_missing_provider(const std::string& name);
// Throws an error that says what to install, unless the provider and its libraries can be loaded.
void check_provider(const Provider& provider);

// Throws if the provider leaves most of the graph to the CPU, which ONNX Runtime silently allows.
// With `mel_frames`, the encoder's shapes are fixed.
std::unique_ptr<Session> open_session(const std::filesystem::path& graph, const Provider& provider,
                                      int threads, int mel_frames = 0);

// The provider's own memory, or the host's if it has none that can be named.
Owned<OrtMemoryInfo> memory_of(const Provider& provider);

}  // namespace harken::onnx
