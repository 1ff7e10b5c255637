#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace harken {

class Profiler;

struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> values;
};

// One of the small stateless networks beside the main one: for voice activity or for speakers.
// Threads may share it.
class Network {
 public:
  virtual ~Network() = default;

  // Inputs and outputs are in the order that the model declares them.
  virtual std::vector<Tensor> run(std::span<const Tensor> inputs) = 0;
  // -1 stands for a free dimension.
  virtual std::vector<int64_t> input_shape(size_t index) const = 0;
  // Empty if the model has no such entry.
  virtual std::string metadata(const std::string& key) const = 0;

  // As a back end's.
  virtual void start_trace(const std::filesystem::path& /*folder*/, const std::string& /*label*/) {}
  virtual void finish_trace(Profiler& /*profiler*/) {}
};

}  // namespace harken
