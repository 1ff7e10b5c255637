#pragma once

// Harken's custom operators, in the domain "ai.harken". docs/formats.md states what each computes;
// a released operator never changes its meaning.

#include <exception>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/operator_call.h"
#include "backend/onnx/api.h"
#include "base/profiler.h"

namespace harken::onnx {

// What the operators of one run need beyond their tensors. ONNX Runtime calls operators on the
// thread that runs the graph, so they find the pass in a thread-local variable, and no graph ever
// holds a pointer. A family's own pass adds its caches, which the operators use in place.
struct Pass {
  Pass(int threads, const YieldPoint& yield);
  virtual ~Pass();
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  int threads;
  const YieldPoint& yield;
  // What an operator threw. Exceptions cannot cross ONNX Runtime, so the caller rethrows it.
  std::exception_ptr failure;
  // The operators skip the rows before this one, whose results an earlier pass has left.
  int first_row = 0;
  // While this is set, they skip all rows.
  bool is_skipping = false;
  // While operators are traced, it receives each one's name and work.
  std::vector<std::pair<std::string_view, Work>>* log = nullptr;

 private:
  Pass* outer_;
};

using Attributes = std::array<int, 4>;

struct Operator {
  // A family's graphs run only within its own kind of pass.
  template <class OwnPass>
  Operator(const char* name, size_t inputs, std::array<const char*, 4> attribute_names,
           void (*own_body)(const OperatorCall&, const Attributes&, OwnPass&))
      : name(name),
        inputs(inputs),
        attribute_names(attribute_names),
        body([own_body](const OperatorCall& call, const Attributes& attributes, Pass& pass) {
          own_body(call, attributes, dynamic_cast<OwnPass&>(pass));
        }) {}

  const char* name;
  size_t inputs;  // all floats except the second, which holds packed weights
  std::array<const char*, 4> attribute_names;
  std::function<void(const OperatorCall&, const Attributes&, Pass&)> body;
};

using Operators = std::vector<Operator>;

// The operators that a family's graphs may use. Make it once, since it is never freed.
OrtCustomOpDomain* make_domain(std::initializer_list<Operators> lists);

}  // namespace harken::onnx
