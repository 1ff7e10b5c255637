// ThreadSanitizer cannot see how ONNX Runtime's pool hands out and collects work, so it would
// report a race in every operator. This file annotates that synchronisation for it.

#if __has_include(<sanitizer/tsan_interface.h>)  // clang-tidy's package lacks it
#include <sanitizer/tsan_interface.h>

#include "backend/onnx/runtime.h"
#include "fixtures.h"

namespace harken::onnx {
namespace {

using Task = void (*)(void*, size_t);

decltype(Api::KernelContext_ParallelFor) parallel_for = nullptr;

OrtStatus* ordered_parallel_for(const OrtKernelContext* context, Task task, size_t count,
                                size_t batches, void* state) {
  struct Job {
    Task task;    // its address is the sync object for the start
    void* state;  // and this one's is that for the end
  } job{task, state};
  const Task ordered = [](void* shared, size_t index) {
    auto* own = static_cast<Job*>(shared);
    __tsan_acquire(static_cast<void*>(&own->task));
    own->task(own->state, index);
    __tsan_release(static_cast<void*>(&own->state));
  };
  __tsan_release(static_cast<void*>(&job.task));
  OrtStatus* status = parallel_for(context, ordered, count, batches, &job);
  __tsan_acquire(static_cast<void*>(&job.state));
  return status;
}

[[gnu::constructor]] void interpose() {
  load_runtime(testing::fixture("onnxruntime"));
  parallel_for = api().KernelContext_ParallelFor;
  const_cast<Api&>(api()).KernelContext_ParallelFor = ordered_parallel_for;
}

}  // namespace
}  // namespace harken::onnx
#endif
