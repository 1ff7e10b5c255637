#include "base/trace.h"
#include "bindings.h"
#include "options/option_value.h"
#include "subtitles/cutting.h"
#include "subtitles/files.h"
#include "text/words.h"

namespace harken::python {
namespace {

// Lone surrogates, which undecodable names leave in text, pass through the core as they are.
std::string encoded(py::handle text) {
  PyObject* bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass");
  if (bytes == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(bytes);
}

py::object decoded(const std::string& text) {
  return py::bytes(text).attr("decode")("utf-8", "surrogatepass");
}

// Only what subtitles need of them.
std::vector<Segment> segments_of(const py::iterable& given) {
  std::vector<Segment> segments;
  for (const py::handle item : given) {
    Segment& segment = segments.emplace_back();
    segment.start = item.attr("start").cast<double>();
    segment.end = item.attr("end").cast<double>();
    segment.text = encoded(item.attr("text"));
    segment.scores.language = encoded(item.attr("language"));
    if (!item.attr("speaker").is_none()) segment.speaker = {0, encoded(item.attr("speaker"))};
    if (!item.attr("lines").is_none()) {
      for (const py::handle line : item.attr("lines")) segment.lines.push_back(encoded(line));
    }
    if (item.attr("words").is_none()) continue;
    std::vector<Word>& words = segment.words.emplace();
    for (const py::handle word : item.attr("words")) {
      words.push_back({.text = encoded(word.attr("word")),
                       .start = word.attr("start").cast<double>(),
                       .end = word.attr("end").cast<double>(),
                       .heard = word.attr("heard").cast<bool>()});
    }
  }
  return segments;
}

std::vector<size_t> find_words(const std::string& text, const std::string& language) {
  return py::module_::import("harken.native.scripts")
      .attr("word_starts")(decoded(text), language)
      .cast<std::vector<size_t>>();
}

Subtitles cut_subtitles(const py::iterable& given, const std::string& options) {
  const std::vector<Segment> segments = segments_of(given);
  return cut_cues(segments, read_cue_limits(parse_option_object(options), language_of(segments)),
                  find_words);
}

// Each cue's start, end, lines, speaker and timed pieces.
py::list cues_of(const Subtitles& subtitles) {
  py::list cues;
  for (const Cue& cue : subtitles.cues) {
    py::list lines;
    py::list pieces;
    for (const std::string& line : cue.lines) lines.append(decoded(line));
    for (const Word& piece : cue.pieces)
      pieces.append(py::make_tuple(decoded(piece.text), piece.start));
    cues.append(py::make_tuple(cue.start, cue.end, py::tuple(lines),
                               cue.speaker.empty() ? py::none() : decoded(cue.speaker), pieces));
  }
  return cues;
}

void trace_of(const py::iterable& given, const py::function& write) {
  std::vector<Profile::Span> spans;
  for (const py::handle span : given) {
    spans.push_back({encoded(span.attr("name")), span.attr("start").cast<double>(),
                     span.attr("duration").cast<double>(), span.attr("thread").cast<int>(),
                     encoded(span.attr("node"))});
  }
  write_trace(spans, [&write](std::string_view piece) { write(py::bytes(piece)); });
}

}  // namespace

void bind_writers(py::module_& module) {
  py::class_<Subtitles>(module, "Subtitles")
      .def(py::init(&cut_subtitles))
      .def_readonly("warnings", &Subtitles::warnings)
      .def("cues", cues_of)
      .def("write", [](const Subtitles& subtitles, std::string_view format) {
        return decoded(write_subtitles(subtitles.cues, format));
      });
  module.def("write_trace", trace_of);
  module.def("ends_sentence", [](const py::str& text) { return ends_sentence(encoded(text)); });
  module.def("one_line", [](const py::str& text) { return decoded(one_line(encoded(text))); });
}

}  // namespace harken::python
