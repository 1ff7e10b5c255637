// Compiles only if backend/onnx/api.h agrees with ONNX Runtime's official header.
// tests/native/test_install.py fetches that.

#include <onnxruntime_c_api.h>

#include <type_traits>

#include "backend/onnx/api.h"

namespace harken::onnx {

// The official type, with its enumerations as int and without noexcept.
template <class T>
struct Plain {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <>
struct Plain<ONNXTensorElementDataType*> {
  using Type = int*;
};
template <class Result, class... Parameters, bool kNoexcept>
struct Plain<Result (*)(Parameters...) noexcept(kNoexcept)> {
  using Type = typename Plain<Result>::Type (*)(typename Plain<Parameters>::Type...);
};

struct AllFunctions : Api, PlacementApi {};

#define HARKEN_CHECK(position, name, ...)                            \
  static_assert(offsetof(OrtApi, name) == position * sizeof(void*)); \
  static_assert(std::is_same_v<Plain<decltype(OrtApi::name)>::Type, decltype(AllFunctions::name)>);
HARKEN_ONNX_FUNCTIONS(HARKEN_CHECK)
HARKEN_ONNX_PLACEMENT_FUNCTIONS(HARKEN_CHECK)

#define HARKEN_SAME(ours, theirs)                                                 \
  static_assert(offsetof(CustomOperator, ours) == offsetof(OrtCustomOp, theirs)); \
  static_assert(                                                                  \
      std::is_same_v<Plain<decltype(OrtCustomOp::theirs)>::Type, decltype(CustomOperator::ours)>);
HARKEN_SAME(version, version)
HARKEN_SAME(name, GetName)
HARKEN_SAME(provider, GetExecutionProviderType)
HARKEN_SAME(input_type, GetInputType)
HARKEN_SAME(input_count, GetInputTypeCount)
HARKEN_SAME(output_type, GetOutputType)
HARKEN_SAME(output_count, GetOutputTypeCount)
HARKEN_SAME(destroy, KernelDestroy)
HARKEN_SAME(input_need, GetInputCharacteristic)
HARKEN_SAME(output_need, GetOutputCharacteristic)
HARKEN_SAME(input_memory, GetInputMemoryType)
HARKEN_SAME(create, CreateKernelV2)
HARKEN_SAME(compute, KernelComputeV2)
HARKEN_SAME(first_opset, GetStartVersion)
HARKEN_SAME(last_opset, GetEndVersion)

static_assert(offsetof(ApiBase, get_api) == offsetof(OrtApiBase, GetApi));
static_assert(offsetof(ApiBase, get_version) == offsetof(OrtApiBase, GetVersionString));
static_assert(kLogFatalOnly == ORT_LOGGING_LEVEL_FATAL && kFailure == ORT_FAIL);
static_assert(kDeviceAllocator == OrtDeviceAllocator && kDefaultMemory == OrtMemTypeDefault);
static_assert(kRequired == INPUT_OUTPUT_REQUIRED && kOptional == INPUT_OUTPUT_OPTIONAL);
static_assert(kFloat == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
static_assert(kUint8 == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8);
static_assert(kFloat16 == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16);
static_assert(kInt32 == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32);
static_assert(kInt64 == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);

}  // namespace harken::onnx
