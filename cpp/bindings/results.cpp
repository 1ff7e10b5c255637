#include "results.h"

namespace harken::python {
namespace {

py::object name_of(const std::optional<Speaker>& speaker) {
  return speaker ? decoded(speaker->name) : py::none();
}

std::optional<Speaker> speaker_of(py::handle item) {
  const py::object name = item.attr("speaker");
  return name.is_none() ? std::nullopt : std::optional(Speaker{0, encoded(name)});
}

template <class T = double>
T get(py::handle item, const char* name) {
  return item.attr(name).cast<T>();
}

// A segment that a user made may have no scores.
double score(py::handle segment, const char* name) {
  return get<std::optional<double>>(segment, name).value_or(NAN);
}

// None counts as an empty list.
template <class Convert>
auto list_from(py::handle items, Convert convert) {
  std::vector<decltype(convert(items))> list;
  if (items.is_none()) return list;
  for (const py::handle item : items) list.push_back(convert(item));
  return list;
}

}  // namespace

std::string encoded(py::handle text) {
  PyObject* bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass");
  if (bytes == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(bytes);
}

py::object decoded(std::string_view text) {
  PyObject* string =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogatepass");
  if (string == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(string);
}

py::object result_type(const char* name) {
  static py::gil_safe_call_once_and_store<py::module_> results;
  return results.call_once_and_store_result([] { return py::module_::import("harken.results"); })
      .get_stored()
      .attr(name);
}

py::object to_python(const Word& word) {
  return result_type("Word")(decoded(word.text), word.start, word.end, word.probability,
                             name_of(word.speaker), word.heard);
}

py::object to_python(const Segment& segment) {
  const WindowScores& from = segment.scores;
  return result_type("Segment")(
      segment.id, from.seek, segment.start, segment.end, decoded(segment.text),
      py::tuple(py::cast(segment.tokens)), from.temperature, from.avg_logprob,
      from.compression_ratio, from.no_speech_prob, from.language,
      segment.words ? to_tuple(*segment.words) : py::none(), name_of(segment.speaker),
      segment.lines.empty() ? py::none() : to_tuple(segment.lines), decoded(from.model),
      segment.starts_paragraph);
}

py::object to_python(const DroppedRange& range) {
  return result_type("DroppedRange")(
      range.start, range.end, range.reason, range.channel,
      range.option.empty() ? std::nullopt : std::optional(range.option));
}

py::object to_python(const SpeakerTurn& turn) {
  return result_type("SpeakerTurn")(turn.start, turn.end, name_of(turn.speaker));
}

py::object to_python(const Transcript& transcript) {
  const auto& [segments, summary] = transcript;
  return result_type("Transcript")(decoded(text_of(segments)), summary.language, summary.duration,
                                   to_tuple(segments), to_tuple(summary.warnings),
                                   to_tuple(summary.dropped), to_tuple(summary.turns),
                                   summary.language_probability);
}

std::vector<Word> words_from(py::handle words) {
  return list_from(words, [](py::handle word) {
    return Word{encoded(word.attr("word")), get(word, "start"), get(word, "end"),
                get(word, "probability"),   speaker_of(word),   get<bool>(word, "heard")};
  });
}

std::vector<Segment> segments_from(py::handle segments) {
  return list_from(segments, [](py::handle item) {
    const py::object words = item.attr("words");
    return Segment{
        get<int>(item, "id"),
        get(item, "start"),
        get(item, "end"),
        encoded(item.attr("text")),
        list_from(item.attr("tokens"), [](py::handle token) { return token.cast<int>(); }),
        {get<int64_t>(item, "seek"), score(item, "temperature"), score(item, "avg_logprob"),
         score(item, "compression_ratio"), score(item, "no_speech_prob"),
         encoded(item.attr("language")), encoded(item.attr("model"))},
        words.is_none() ? std::nullopt : std::optional(words_from(words)),
        speaker_of(item),
        list_from(item.attr("lines"), encoded),
        get<std::optional<bool>>(item, "starts_paragraph")};
  });
}

Transcript transcript_from(py::handle transcript) {
  const auto dropped = [](py::handle range) {
    return DroppedRange{get(range, "start"), get(range, "end"), encoded(range.attr("reason")),
                        get<std::optional<std::string>>(range, "option").value_or(""),
                        get<std::optional<int>>(range, "channel")};
  };
  const auto turn = [](py::handle item) {
    return SpeakerTurn{get(item, "start"), get(item, "end"), speaker_of(item).value_or(Speaker())};
  };
  return {
      segments_from(transcript.attr("segments")),
      {get<std::optional<std::string>>(transcript, "language"),
       get<std::optional<double>>(transcript, "language_probability"), get(transcript, "duration"),
       list_from(transcript.attr("warnings"), encoded),
       list_from(transcript.attr("dropped"), dropped), list_from(transcript.attr("turns"), turn)}};
}

}  // namespace harken::python
