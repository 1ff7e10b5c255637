// The core's results as the classes of harken.results.

#include "results.h"

#include "speakers/name.h"

namespace harken::python {
namespace {

py::object name_of(std::optional<int> speaker) {
  if (!speaker) return py::none();
  return py::str(speaker_name(*speaker));
}

}  // namespace

py::object result_type(const char* name) {
  return py::module_::import("harken.results").attr(name);
}

py::object to_python(const Word& word) {
  return result_type("Word")(word.text, word.start, word.end, word.probability,
                             name_of(word.speaker));
}

py::object to_python(const Segment& segment) {
  const py::object words = segment.words ? to_tuple(*segment.words) : py::none();
  const Provenance& from = segment.provenance;
  return result_type("Segment")(segment.id, from.seek, segment.start, segment.end, segment.text,
                                py::tuple(py::cast(segment.tokens)), from.temperature,
                                from.avg_logprob, from.compression_ratio, from.no_speech_prob,
                                from.language, words, name_of(segment.speaker));
}

py::object to_python(const DroppedRange& range) {
  return result_type("DroppedRange")(range.start, range.end, range.reason);
}

py::object to_python(const SpeakerTurn& turn) {
  return result_type("SpeakerTurn")(turn.start, turn.end, name_of(turn.speaker));
}

py::object to_python(const Summary& summary) {
  return result_type("Transcript")("", summary.language, summary.duration, py::tuple(),
                                   py::tuple(py::cast(summary.warnings)), to_tuple(summary.dropped),
                                   to_tuple(summary.turns));
}

}  // namespace harken::python
