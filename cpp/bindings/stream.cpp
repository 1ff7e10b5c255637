#include "stream/stream.h"

#include "results.h"

namespace harken::python {
namespace {

std::string text_of(std::span<const Word> words) {
  std::string text;
  for (const Word& word : words) text += word.text;
  return text;
}

py::object take_update(Stream& stream, Update (Stream::*pass)()) {
  const Update update = [&] {
    const py::gil_scoped_release release;
    return (stream.*pass)();
  }();
  return result_type("Update")(text_of(update.confirmed), text_of(update.hypothesis),
                               to_tuple(update.confirmed), to_tuple(update.hypothesis),
                               to_tuple(update.segments), update.utterance_ended, update.language,
                               update.time, update.lag, to_tuple(update.dropped));
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Stream>(module, "Stream")
      .def(py::init([](std::shared_ptr<Model> model, const std::string& options,
                       const std::string& live, py::handle cancel) {
             return std::make_unique<Stream>(std::move(model), parse_stream_options(options),
                                             parse_live_options(live), interrupt_poll(cancel));
           }),
           py::keep_alive<1, 5>())
      .def("feed", [](Stream& stream, const Samples& block) { stream.feed(span_of(block)); })
      .def("warnings", &Stream::warnings)
      .def("waiting", &Stream::waiting)
      .def("interval", &Stream::interval)
      .def("update", [](Stream& stream) { return take_update(stream, &Stream::update); })
      .def("finish", [](Stream& stream) { return take_update(stream, &Stream::finish); })
      .attr("MAX_UPDATE") = Stream::kMaxUpdateSeconds;
}

}  // namespace harken::python
