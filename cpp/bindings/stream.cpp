#include "jobs/live/stream.h"

#include "options/audio_format.h"
#include "results.h"

namespace harken::python {
namespace {

py::object as_python(const Update& update) {
  return result_type("Update")(text_of(update.confirmed), text_of(update.hypothesis),
                               to_tuple(update.confirmed), to_tuple(update.hypothesis),
                               to_tuple(update.segments), update.utterance_ended, update.language,
                               update.time, update.lag, to_tuple(update.dropped));
}

template <auto make>
auto without_gil(Stream& stream) {
  const py::gil_scoped_release release;
  return (stream.*make)();
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Stream>(module, "Stream")
      .def(py::init([](std::shared_ptr<Model> model, const std::string& options,
                       const std::string& format, py::handle cancel) {
             const nlohmann::json given = parse_option_object(format);
             return std::make_unique<Stream>(
                 std::move(model), parse_options(options, kStreams),
                 read_audio_format(given.at("sample_rate"), given.at("channels")),
                 interrupt_poll(cancel));
           }),
           py::keep_alive<1, 5>())
      .def("feed", [](Stream& stream, const Samples& block) { stream.feed(span_of(block)); })
      .def("warnings", &Stream::warnings)
      .def("waiting", &Stream::waiting)
      .def("interval", &Stream::interval)
      .def("end", &Stream::end)
      .def("seconds_until_due", &Stream::seconds_until_due)
      .def("finished", &Stream::finished)
      .def("update", [](Stream& stream) { return as_python(without_gil<&Stream::update>(stream)); })
      .def("finish", [](Stream& stream) { return as_python(without_gil<&Stream::finish>(stream)); })
      .def("advance", [](Stream& stream) -> py::object {
        const std::optional<Update> update = without_gil<&Stream::advance>(stream);
        return update ? as_python(*update) : py::none();
      });
}

}  // namespace harken::python
