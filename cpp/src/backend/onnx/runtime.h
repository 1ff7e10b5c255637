#pragma once

#include <filesystem>
#include <memory>

#include "backend/onnx/api.h"

namespace harken::onnx {

// Loads ONNX Runtime for the life of the process, with its telemetry off. Later calls do nothing.
void load_runtime(const std::filesystem::path& library);

// These need a loaded runtime.
const Api& api();
PlacementApi placement_api();
const OrtEnv* environment();
const OrtMemoryInfo* cpu_memory();

// Throws the status's message, if there is one.
void check(OrtStatus* status);

struct Release {
  void operator()(OrtAllocator* allocator) const { api().ReleaseAllocator(allocator); }
  void operator()(OrtCUDAProviderOptionsV2* options) const {
    api().ReleaseCUDAProviderOptions(options);
  }
  void operator()(OrtMemoryInfo* info) const { api().ReleaseMemoryInfo(info); }
  void operator()(OrtModelMetadata* metadata) const { api().ReleaseModelMetadata(metadata); }
  void operator()(OrtSession* session) const { api().ReleaseSession(session); }
  void operator()(OrtSessionOptions* options) const { api().ReleaseSessionOptions(options); }
  void operator()(OrtStatus* status) const { api().ReleaseStatus(status); }
  void operator()(OrtTypeInfo* info) const { api().ReleaseTypeInfo(info); }
  void operator()(OrtValue* value) const { api().ReleaseValue(value); }
  void operator()(ShapeInfo* info) const { api().ReleaseTensorTypeAndShapeInfo(info); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

// Calls a function whose last parameter receives its result.
template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

template <class T, class Function, class... Arguments>
Owned<T> create(Function function, Arguments... arguments) {
  return Owned<T>(get<T*>(function, arguments...));
}

}  // namespace harken::onnx
