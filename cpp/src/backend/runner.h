#pragma once

// All that the device back end asks of a platform: to run a program, and to hold caches.
// docs/formats.md states each program's inputs and outputs.

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace harken::device {

// Added to an attention score, this makes its weight zero, and the sum still fits in fp16.
constexpr float kMasked = -30000;

// Inputs and outputs lie in the host's memory, in row-major order.
struct Input {
  const char* name;
  std::vector<int64_t> shape;
  std::variant<const float*, const int32_t*> values;
};

struct Output {
  const char* name;
  std::vector<int64_t> shape;
  float* values;
};

// The decoder's keys and values, on the device, with a lane for each of a few windows.
class Caches {
 public:
  virtual ~Caches() = default;
};

// One run of a program. "keys" prepares one lane for a window, and "decoder" steps some lanes. No
// other program has caches.
struct Run {
  std::string program;
  int frames = 0;  // of the window; 0 for a program that takes any
  std::vector<Input> inputs;
  std::vector<Output> outputs;  // those that are wanted
  Caches* caches = nullptr;
  int first_lane = 0;
  int lanes = 1;
};

// Called by one thread at a time, though any thread may destroy caches. A runner must outlive its
// caches.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual std::unique_ptr<Caches> new_caches(int lanes) = 0;
  virtual void run(const Run& run) = 0;
};

}  // namespace harken::device
