#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <functional>
#include <span>

#include "base/error.h"

namespace harken::python {

namespace py = pybind11;

using Samples = py::array_t<float, py::array::c_style | py::array::forcecast>;

inline std::span<const float> span_of(const Samples& samples) {
  return {samples.data(), static_cast<size_t>(samples.size())};
}

inline Samples to_array(std::span<const float> values, py::ssize_t rows, py::ssize_t columns) {
  return Samples({rows, columns}, values.data());
}

// The matching exception from harken.errors.
py::object to_exception(const Error& error);

// A poll for work done without the GIL. It throws on Ctrl-C, or once `cancel` is set. `cancel` is a
// threading.Event or None, and must outlive the poll.
std::function<void()> interrupt_poll(py::handle cancel);

void bind_devices(py::module_& module);
void bind_transcription(py::module_& module);
void bind_transcript(py::module_& module);
void bind_profiling(py::module_& module);
void bind_stream(py::module_& module);
void bind_tools(py::module_& module);
void bind_inspection(py::module_& module);
void bind_stand_ins(py::module_& module);

}  // namespace harken::python
