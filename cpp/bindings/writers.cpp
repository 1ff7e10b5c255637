#include "base/trace.h"
#include "bindings.h"
#include "transcript/subtitles.h"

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

py::object subtitles_of(const py::iterable& given, std::string_view format) {
  std::vector<Cue> cues;
  for (const py::handle item : given) {
    Cue& cue = cues.emplace_back();
    cue.start = item.attr("start").cast<double>();
    cue.end = item.attr("end").cast<double>();
    for (const py::handle line : item.attr("lines")) cue.lines.push_back(encoded(line));
    if (!item.attr("speaker").is_none()) cue.speaker = encoded(item.attr("speaker"));
  }
  return decoded(write_subtitles(cues, format));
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
  module.def("write_subtitles", subtitles_of);
  module.def("write_trace", trace_of);
  module.def("one_line", [](const py::str& text) { return decoded(one_line(encoded(text))); });
}

}  // namespace harken::python
