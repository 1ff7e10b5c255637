#include "backend/onnx/session.h"

#include <functional>
#include <numeric>

#include "base/error.h"
#include "base/files.h"

namespace harken::onnx {
namespace {

template <class T>
Owned<OrtValue> view_as(int type, const T* data, std::span<const int64_t> shape) {
  const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return create<OrtValue>(api().CreateTensorWithDataAsOrtValue, cpu_memory(), const_cast<T*>(data),
                          count * sizeof(T), shape.data(), shape.size(), type);
}

OrtAllocator* allocator() { return get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions); }

std::string take_string(char* text) {
  if (text == nullptr) return {};
  std::string copy = text;
  check(api().AllocatorFree(allocator(), text));
  return copy;
}

}  // namespace

Owned<OrtValue> view(const float* data, std::span<const int64_t> shape) {
  return view_as(kFloat, data, shape);
}

Owned<OrtValue> view(const int32_t* data, std::span<const int64_t> shape) {
  return view_as(kInt32, data, shape);
}

Owned<OrtValue> view(const int64_t* data, std::span<const int64_t> shape) {
  return view_as(kInt64, data, shape);
}

std::vector<int64_t> shape_of(const ShapeInfo* info) {
  std::vector<int64_t> shape(get<size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, shape.data(), shape.size()));
  return shape;
}

Session::Session(const std::filesystem::path& graph, int threads, OrtCustomOpDomain* operators,
                 const std::filesystem::path& profile_prefix)
    : Session(graph, threads, [&](OrtSessionOptions* options) {
        if (operators != nullptr) check(api().AddCustomOpDomain(options, operators));
        if (!profile_prefix.empty()) check(api().EnableProfiling(options, profile_prefix.c_str()));
      }) {}

Session::Session(const std::filesystem::path& graph, int threads,
                 const std::function<void(OrtSessionOptions*)>& configure)
    : file_(display(graph)) {
  const OrtEnv* env = environment();
  const auto options = create<OrtSessionOptions>(api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), threads));
  // Each session has its own thread pool, whose idle threads must leave the cores to the session
  // that is running.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  // Spin just long enough to bridge two operators. By default a thread spins for tens of
  // milliseconds, which on a busy machine starves the thread that it is waiting for.
  check(api().AddSessionConfigEntry(options.get(), "session.intra_op.spin_duration_us", "100"));
  // Shapes change from run to run, and a plan would be stored for each.
  check(api().DisableMemPattern(options.get()));
  configure(options.get());
  try {
    session_ = create<OrtSession>(api().CreateSession, env, graph.c_str(), options.get());
  } catch (const Error& error) {
    throw Error(ErrorKind::model, "cannot load " + file_ + ": " + error.what());
  }

  OrtSession* session = session_.get();
  const auto inputs = get<size_t>(api().SessionGetInputCount, session);
  const auto outputs = get<size_t>(api().SessionGetOutputCount, session);
  for (size_t i = 0; i < inputs; ++i) {
    names_.push_back(take_string(get<char*>(api().SessionGetInputName, session, i, allocator())));
  }
  for (size_t i = 0; i < outputs; ++i) {
    names_.push_back(take_string(get<char*>(api().SessionGetOutputName, session, i, allocator())));
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    (i < inputs ? input_names_ : output_names_).push_back(names_[i].c_str());
  }
}

void Session::run(std::span<const OrtValue* const> inputs, std::span<OrtValue*> outputs) const {
  if (inputs.size() != input_names_.size() || outputs.size() != output_names_.size()) {
    throw Error(ErrorKind::model, file_ + " does not have the expected inputs and outputs");
  }
  check(api().Run(session_.get(), nullptr, input_names_.data(), inputs.data(), inputs.size(),
                  output_names_.data(), outputs.size(), outputs.data()));
}

std::vector<int64_t> Session::input_shape(size_t index) const {
  const auto type = create<OrtTypeInfo>(api().SessionGetInputTypeInfo, session_.get(), index);
  const auto* info = get<const ShapeInfo*>(api().CastTypeInfoToTensorInfo, type.get());
  if (info == nullptr) throw Error(ErrorKind::model, file_ + " has an input that is no tensor");
  return shape_of(info);
}

std::string Session::metadata(const std::string& key) const {
  const auto entries = create<OrtModelMetadata>(api().SessionGetModelMetadata, session_.get());
  return take_string(get<char*>(api().ModelMetadataLookupCustomMetadataMap, entries.get(),
                                allocator(), key.c_str()));
}

std::filesystem::path Session::end_profiling() const {
  return utf8_path(take_string(get<char*>(api().SessionEndProfiling, session_.get(), allocator())));
}

}  // namespace harken::onnx
