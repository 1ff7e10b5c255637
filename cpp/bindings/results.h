#pragma once

#include <vector>

#include "bindings.h"
#include "transcript/transcript.h"

namespace harken::python {

py::object result_type(const char* name);

inline py::object to_python(const Error& error) { return to_exception(error); }
py::object to_python(const Word& word);
py::object to_python(const Segment& segment);
py::object to_python(const DroppedRange& range);
py::object to_python(const SpeakerTurn& turn);
// A Transcript without its text and segments, which the caller adds.
py::object to_python(const Summary& summary);

// Converts Python segments back to the core's, without their speakers.
std::vector<Segment> segments_from(const py::sequence& given);

template <class T>
py::object to_tuple(const std::vector<T>& items) {
  py::list list;
  for (const T& item : items) list.append(to_python(item));
  return py::tuple(list);
}

}  // namespace harken::python
