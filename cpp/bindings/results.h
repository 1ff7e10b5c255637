#pragma once

// Between the core's results and the classes of harken.results.

#include "bindings.h"
#include "transcript/transcript.h"

namespace harken::python {

// Lone surrogates, which undecodable names leave in text, pass through the core as they are.
std::string encoded(py::handle text);
py::object decoded(std::string_view text);

py::object result_type(const char* name);

inline py::object to_python(const Error& error) { return to_exception(error); }
inline py::object to_python(const std::string& text) { return decoded(text); }
py::object to_python(const Word& word);
py::object to_python(const Segment& segment);
py::object to_python(const DroppedRange& range);
py::object to_python(const SpeakerTurn& turn);
py::object to_python(const Transcript& transcript);
inline py::object to_python(const Summary& summary) { return to_python(Transcript{{}, summary}); }

std::vector<Word> words_from(py::handle words);
std::vector<Segment> segments_from(py::handle segments);
Transcript transcript_from(py::handle transcript);

template <class T>
py::object to_tuple(const std::vector<T>& items) {
  py::tuple tuple(items.size());
  for (size_t i = 0; i < items.size(); ++i) tuple[i] = to_python(items[i]);
  return tuple;
}

}  // namespace harken::python
