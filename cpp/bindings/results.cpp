// The core's results as the classes of harken.results.

#include "results.h"

namespace harken::python {
namespace {

py::object name_of(const std::optional<Speaker>& speaker) {
  if (!speaker) return py::none();
  return py::str(speaker->name);
}

}  // namespace

py::object result_type(const char* name) {
  return py::module_::import("harken.results").attr(name);
}

py::object to_python(const Word& word) {
  return result_type("Word")(word.text, word.start, word.end, word.probability,
                             name_of(word.speaker), word.heard);
}

py::object to_python(const Segment& segment) {
  const py::object words = segment.words ? to_tuple(*segment.words) : py::none();
  const WindowScores& from = segment.scores;
  return result_type("Segment")(segment.id, from.seek, segment.start, segment.end, segment.text,
                                py::tuple(py::cast(segment.tokens)), from.temperature,
                                from.avg_logprob, from.compression_ratio, from.no_speech_prob,
                                from.language, words, name_of(segment.speaker));
}

py::object to_python(const DroppedRange& range) {
  return result_type("DroppedRange")(
      range.start, range.end, range.reason, range.channel,
      range.option.empty() ? std::nullopt : std::optional(range.option));
}

py::object to_python(const SpeakerTurn& turn) {
  return result_type("SpeakerTurn")(turn.start, turn.end, name_of(turn.speaker));
}

py::object to_python(const Summary& summary) {
  return result_type("Transcript")("", summary.language, summary.duration, py::tuple(),
                                   py::tuple(py::cast(summary.warnings)), to_tuple(summary.dropped),
                                   to_tuple(summary.turns), summary.language_probability);
}

std::vector<Segment> segments_from(const py::sequence& given) {
  std::vector<Segment> segments;
  for (const py::handle item : given) {
    Segment& segment = segments.emplace_back();
    const auto read = []<class T>(py::handle from, const char* name, T& field) {
      field = from.attr(name).cast<T>();
    };
    read(item, "id", segment.id);
    read(item, "start", segment.start);
    read(item, "end", segment.end);
    read(item, "text", segment.text);
    read(item, "tokens", segment.tokens);
    WindowScores& from = segment.scores;
    read(item, "seek", from.seek);
    read(item, "temperature", from.temperature);
    read(item, "avg_logprob", from.avg_logprob);
    read(item, "compression_ratio", from.compression_ratio);
    read(item, "no_speech_prob", from.no_speech_prob);
    read(item, "language", from.language);
    if (item.attr("words").is_none()) continue;
    std::vector<Word>& words = segment.words.emplace();
    for (const py::handle given_word : item.attr("words")) {
      Word& word = words.emplace_back();
      read(given_word, "word", word.text);
      read(given_word, "start", word.start);
      read(given_word, "end", word.end);
      read(given_word, "probability", word.probability);
      read(given_word, "heard", word.heard);
    }
  }
  return segments;
}

}  // namespace harken::python
