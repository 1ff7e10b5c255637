#pragma once

// The part of ONNX Runtime's C interface that Harken calls. Its wheels ship no headers, so the
// functions are taken from its table by position; the table only ever grows.
// cpp/tests/onnx_headers_check.cpp checks all of this against the official header.

#include <cstddef>
#include <cstdint>
#include <filesystem>

struct OrtAllocator;
struct OrtApi;
struct OrtCUDAProviderOptionsV2;
struct OrtCustomOp;
struct OrtCustomOpDomain;
struct OrtEnv;
struct OrtEpAssignedNode;
struct OrtEpAssignedSubgraph;
struct OrtKernelContext;
struct OrtKernelInfo;
struct OrtMemoryInfo;
struct OrtModelMetadata;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

namespace harken::onnx {

constexpr uint32_t kApiVersion = 17;
constexpr uint32_t kPlacementApiVersion = 24;

constexpr int kLogFatalOnly = 4;
constexpr int kFailure = 1;
constexpr int kDeviceAllocator = 0;
constexpr int kDefaultMemory = 0;
constexpr int kRequired = 0;
constexpr int kOptional = 1;

constexpr int kFloat = 1;
constexpr int kUint8 = 2;
constexpr int kInt32 = 6;
constexpr int kInt64 = 7;
constexpr int kFloat16 = 10;

using PathChar = std::filesystem::path::value_type;
using ShapeInfo = OrtTensorTypeAndShapeInfo;

// X(position, name, result, parameters...). Enumerations are passed as int.
#define HARKEN_ONNX_FUNCTIONS(X)                                                                   \
  X(0, CreateStatus, OrtStatus*, int, const char*)                                                 \
  X(2, GetErrorMessage, const char*, const OrtStatus*)                                             \
  X(3, CreateEnv, OrtStatus*, int, const char*, OrtEnv**)                                          \
  X(6, DisableTelemetryEvents, OrtStatus*, const OrtEnv*)                                          \
  X(7, CreateSession, OrtStatus*, const OrtEnv*, const PathChar*, const OrtSessionOptions*,        \
    OrtSession**)                                                                                  \
  X(9, Run, OrtStatus*, OrtSession*, const OrtRunOptions*, const char* const*,                     \
    const OrtValue* const*, size_t, const char* const*, size_t, OrtValue**)                        \
  X(10, CreateSessionOptions, OrtStatus*, OrtSessionOptions**)                                     \
  X(14, EnableProfiling, OrtStatus*, OrtSessionOptions*, const PathChar*)                          \
  X(17, DisableMemPattern, OrtStatus*, OrtSessionOptions*)                                         \
  X(24, SetIntraOpNumThreads, OrtStatus*, OrtSessionOptions*, int)                                 \
  X(26, CreateCustomOpDomain, OrtStatus*, const char*, OrtCustomOpDomain**)                        \
  X(27, CustomOpDomain_Add, OrtStatus*, OrtCustomOpDomain*, const OrtCustomOp*)                    \
  X(28, AddCustomOpDomain, OrtStatus*, OrtSessionOptions*, OrtCustomOpDomain*)                     \
  X(30, SessionGetInputCount, OrtStatus*, const OrtSession*, size_t*)                              \
  X(31, SessionGetOutputCount, OrtStatus*, const OrtSession*, size_t*)                             \
  X(33, SessionGetInputTypeInfo, OrtStatus*, const OrtSession*, size_t, OrtTypeInfo**)             \
  X(36, SessionGetInputName, OrtStatus*, const OrtSession*, size_t, OrtAllocator*, char**)         \
  X(37, SessionGetOutputName, OrtStatus*, const OrtSession*, size_t, OrtAllocator*, char**)        \
  X(48, CreateTensorAsOrtValue, OrtStatus*, OrtAllocator*, const int64_t*, size_t, int,            \
    OrtValue**)                                                                                    \
  X(49, CreateTensorWithDataAsOrtValue, OrtStatus*, const OrtMemoryInfo*, void*, size_t,           \
    const int64_t*, size_t, int, OrtValue**)                                                       \
  X(51, GetTensorMutableData, OrtStatus*, OrtValue*, void**)                                       \
  X(55, CastTypeInfoToTensorInfo, OrtStatus*, const OrtTypeInfo*, const ShapeInfo**)               \
  X(60, GetTensorElementType, OrtStatus*, const ShapeInfo*, int*)                                  \
  X(61, GetDimensionsCount, OrtStatus*, const ShapeInfo*, size_t*)                                 \
  X(62, GetDimensions, OrtStatus*, const ShapeInfo*, int64_t*, size_t)                             \
  X(64, GetTensorShapeElementCount, OrtStatus*, const ShapeInfo*, size_t*)                         \
  X(65, GetTensorTypeAndShape, OrtStatus*, const OrtValue*, ShapeInfo**)                           \
  X(68, CreateMemoryInfo, OrtStatus*, const char*, int, int, int, OrtMemoryInfo**)                 \
  X(69, CreateCpuMemoryInfo, OrtStatus*, int, int, OrtMemoryInfo**)                                \
  X(76, AllocatorFree, OrtStatus*, OrtAllocator*, void*)                                           \
  X(78, GetAllocatorWithDefaultOptions, OrtStatus*, OrtAllocator**)                                \
  X(86, KernelInfoGetAttribute_int64, OrtStatus*, const OrtKernelInfo*, const char*, int64_t*)     \
  X(90, KernelContext_GetInput, OrtStatus*, const OrtKernelContext*, size_t, const OrtValue**)     \
  X(91, KernelContext_GetOutput, OrtStatus*, OrtKernelContext*, size_t, const int64_t*, size_t,    \
    OrtValue**)                                                                                    \
  X(93, ReleaseStatus, void, OrtStatus*)                                                           \
  X(94, ReleaseMemoryInfo, void, OrtMemoryInfo*)                                                   \
  X(95, ReleaseSession, void, OrtSession*)                                                         \
  X(96, ReleaseValue, void, OrtValue*)                                                             \
  X(98, ReleaseTypeInfo, void, OrtTypeInfo*)                                                       \
  X(99, ReleaseTensorTypeAndShapeInfo, void, ShapeInfo*)                                           \
  X(100, ReleaseSessionOptions, void, OrtSessionOptions*)                                          \
  X(110, SessionEndProfiling, OrtStatus*, OrtSession*, OrtAllocator*, char**)                      \
  X(111, SessionGetModelMetadata, OrtStatus*, const OrtSession*, OrtModelMetadata**)               \
  X(116, ModelMetadataLookupCustomMetadataMap, OrtStatus*, const OrtModelMetadata*, OrtAllocator*, \
    const char*, char**)                                                                           \
  X(118, ReleaseModelMetadata, void, OrtModelMetadata*)                                            \
  X(124, AddFreeDimensionOverrideByName, OrtStatus*, OrtSessionOptions*, const char*, int64_t)     \
  X(125, GetAvailableProviders, OrtStatus*, char***, int*)                                         \
  X(126, ReleaseAvailableProviders, OrtStatus*, char**, int)                                       \
  X(130, AddSessionConfigEntry, OrtStatus*, OrtSessionOptions*, const char*, const char*)          \
  X(131, CreateAllocator, OrtStatus*, const OrtSession*, const OrtMemoryInfo*, OrtAllocator**)     \
  X(132, ReleaseAllocator, void, OrtAllocator*)                                                    \
  X(204, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtStatus*, OrtSessionOptions*,            \
    const OrtCUDAProviderOptionsV2*)                                                               \
  X(205, CreateCUDAProviderOptions, OrtStatus*, OrtCUDAProviderOptionsV2**)                        \
  X(206, UpdateCUDAProviderOptions, OrtStatus*, OrtCUDAProviderOptionsV2*, const char* const*,     \
    const char* const*, size_t)                                                                    \
  X(208, ReleaseCUDAProviderOptions, void, OrtCUDAProviderOptionsV2*)                              \
  X(216, SessionOptionsAppendExecutionProvider, OrtStatus*, OrtSessionOptions*, const char*,       \
    const char* const*, const char* const*, size_t)                                                \
  X(274, KernelContext_ParallelFor, OrtStatus*, const OrtKernelContext*, void (*)(void*, size_t),  \
    size_t, size_t, void*)

// These report which provider runs each node. They need a newer API version, and only devices use
// them.
#define HARKEN_ONNX_PLACEMENT_FUNCTIONS(X)                                                     \
  X(407, Session_GetEpGraphAssignmentInfo, OrtStatus*, const OrtSession*,                      \
    const OrtEpAssignedSubgraph* const**, size_t*)                                             \
  X(408, EpAssignedSubgraph_GetEpName, OrtStatus*, const OrtEpAssignedSubgraph*, const char**) \
  X(409, EpAssignedSubgraph_GetNodes, OrtStatus*, const OrtEpAssignedSubgraph*,                \
    const OrtEpAssignedNode* const**, size_t*)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HARKEN_DECLARE(position, name, result, ...) result (*name)(__VA_ARGS__);
struct Api {
  HARKEN_ONNX_FUNCTIONS(HARKEN_DECLARE)
};
struct PlacementApi {
  HARKEN_ONNX_PLACEMENT_FUNCTIONS(HARKEN_DECLARE)
};
#undef HARKEN_DECLARE

// Laid out as OrtApiBase.
struct ApiBase {
  const OrtApi* (*get_api)(uint32_t version);
  const char* (*get_version)();
};

// Laid out as OrtCustomOp at kApiVersion. ONNX Runtime does not call what is left null.
struct CustomOperator {
  uint32_t version = kApiVersion;
  void* create_unchecked = nullptr;
  const char* (*name)(const OrtCustomOp*) = nullptr;
  const char* (*provider)(const OrtCustomOp*) = nullptr;
  int (*input_type)(const OrtCustomOp*, size_t) = nullptr;
  size_t (*input_count)(const OrtCustomOp*) = nullptr;
  int (*output_type)(const OrtCustomOp*, size_t) = nullptr;
  size_t (*output_count)(const OrtCustomOp*) = nullptr;
  void* compute_unchecked = nullptr;
  void (*destroy)(void*) = nullptr;
  int (*input_need)(const OrtCustomOp*, size_t) = nullptr;
  int (*output_need)(const OrtCustomOp*, size_t) = nullptr;
  int (*input_memory)(const OrtCustomOp*, size_t) = nullptr;
  void* variadic[4] = {};
  OrtStatus* (*create)(const OrtCustomOp*, const OrtApi*, const OrtKernelInfo*, void**) = nullptr;
  OrtStatus* (*compute)(void*, OrtKernelContext*) = nullptr;
  void* infer_shape = nullptr;
  int (*first_opset)(const OrtCustomOp*) = nullptr;
  int (*last_opset)(const OrtCustomOp*) = nullptr;
};

}  // namespace harken::onnx
