#pragma once

#include <cstddef>

#include "base/work.h"

namespace harken::kernels {

// The threads that an operator may use. They belong to whoever runs the graph.
class Workers {
 public:
  virtual ~Workers() = default;
  virtual int count() const = 0;
  // For profiling. A kernel says what it is about to do, before it shares that out.
  virtual void note(const Work& /*work*/) const {}

  // Calls body(0) to body(tasks - 1) in any order, and returns when all are done.
  template <class Body>
  void for_each(int tasks, Body body) const {
    if (tasks == 1) return body(0);
    run([](void* state, size_t task) { (*static_cast<Body*>(state))(static_cast<int>(task)); },
        tasks, &body);
  }

 protected:
  virtual void run(void (*task)(void* state, size_t index), int tasks, void* state) const = 0;
};

class CallingThread final : public Workers {
 public:
  int count() const override { return 1; }

 private:
  void run(void (*task)(void*, size_t), int tasks, void* state) const override {
    for (int i = 0; i < tasks; ++i) task(state, i);
  }
};

// The start of the `index`-th of `parts` nearly equal parts of `total`.
constexpr int part_start(int total, int parts, int index) { return total * index / parts; }

}  // namespace harken::kernels
