#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/onnx/runtime.h"

namespace harken::onnx {

// Tensors over the caller's memory, which must outlive them.
Owned<OrtValue> view(const float* data, std::span<const int64_t> shape);
Owned<OrtValue> view(const int32_t* data, std::span<const int64_t> shape);
Owned<OrtValue> view(const int64_t* data, std::span<const int64_t> shape);

std::vector<int64_t> shape_of(const ShapeInfo* info);

// One graph with its thread pool. Threads may run it at the same time.
class Session {
 public:
  // With a `profile_prefix`, ONNX Runtime times each operator and writes the times to a file whose
  // path starts with that prefix.
  Session(const std::filesystem::path& graph, int threads, OrtCustomOpDomain* operators = nullptr,
          const std::filesystem::path& profile_prefix = {});
  // `configure` adds to the options that every session has.
  Session(const std::filesystem::path& graph, int threads,
          const std::function<void(OrtSessionOptions*)>& configure);

  OrtSession* handle() const { return session_.get(); }
  std::span<const char* const> input_names() const { return input_names_; }
  std::span<const char* const> output_names() const { return output_names_; }
  size_t output_count() const { return output_names_.size(); }
  // Inputs and outputs are in the graph's order. A null output receives a new tensor.
  void run(std::span<const OrtValue* const> inputs, std::span<OrtValue*> outputs) const;

  std::vector<int64_t> input_shape(size_t index) const;
  std::string metadata(const std::string& key) const;
  // Returns the path of the profile.
  std::filesystem::path end_profiling() const;

 private:
  std::string file_;
  Owned<OrtSession> session_;
  std::vector<std::string> names_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
};

}  // namespace harken::onnx
