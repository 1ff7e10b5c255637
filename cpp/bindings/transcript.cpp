#include "results.h"
#include "subtitles/cutting.h"
#include "subtitles/files.h"
#include "text/words.h"
#include "transcript/json.h"
#include "transcript/paragraphs.h"
#include "transcript/retiming.h"

namespace harken::python {
namespace {

std::vector<size_t> find_words(const std::string& text, const std::string& language) {
  return py::module_::import("harken.native.scripts")
      .attr("word_starts")(decoded(text), language)
      .cast<std::vector<size_t>>();
}

Subtitles cut_subtitles(py::handle segments, const Options& options) {
  return cut_cues(segments_from(segments), options, find_words);
}

// The words of each text. Together, the texts replace the `old` words.
py::list retime_texts(py::handle old, const std::vector<std::string>& texts,
                      std::pair<double, double> room, const py::function& align) {
  std::vector<std::string> all;
  for (const std::string& text : texts)
    std::ranges::move(split_words(text), std::back_inserter(all));
  const std::vector<Word> words =
      retime(recut(words_from(old)), all, {room.first, room.second},
             [&](const std::string& text) { return words_from(align(text)); });
  py::list lists;
  auto next = words.begin();
  for (const std::string& text : texts) {
    const auto first = std::exchange(next, next + std::ssize(split_words(text)));
    lists.append(to_tuple(std::vector(first, next)));
  }
  return lists;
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

}  // namespace

void bind_transcript(py::module_& module) {
  py::class_<Subtitles>(module, "Subtitles")
      .def(py::init(&cut_subtitles))
      .def_readonly("warnings", &Subtitles::warnings)
      .def("cues", cues_of)
      .def("write", [](const Subtitles& subtitles, std::string_view format) {
        return decoded(write_subtitles(subtitles.cues, format));
      });
  module.def("write_json", [](py::handle result, bool is_indented) {
    return write_json(transcript_from(result), is_indented);
  });
  module.def("read_json", [](const py::str& text, const py::str& name) {
    return to_python(read_json(encoded(text), encoded(name)));
  });
  module.def("join", [](const py::iterable& given) {
    std::vector<Transcript> parts;
    for (const py::handle part : given) parts.push_back(transcript_from(part));
    return to_python(join(std::move(parts)));
  });
  module.def("paragraphs", [](py::handle segments) {
    py::dict texts;
    for (const auto& [first, text] : find_paragraphs(segments_from(segments))) {
      texts[py::int_(first)] = decoded(text);
    }
    return texts;
  });
  module.def("retime", retime_texts);
  module.def("space_between", space_between);
  std::u32string ranges;
  for (const auto& [first, last] : kUnspacedRanges) ranges += {first, U'-', last};
  module.attr("UNSPACED") = ranges;
  module.def("one_line", [](const py::str& text) { return decoded(one_line(encoded(text))); });
}

}  // namespace harken::python
