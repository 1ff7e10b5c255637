#include "jobs/live/live_transcriber.h"

#include "options/audio_format.h"
#include "results.h"

namespace harken::python {
namespace {

py::object as_python(const Update& update) {
  return result_type("Update")(text_of(update.confirmed), text_of(update.hypothesis),
                               to_tuple(update.confirmed), to_tuple(update.hypothesis),
                               to_tuple(update.segments), update.utterance_ended, update.language,
                               update.time, update.lag, to_tuple(update.dropped),
                               py::tuple(py::cast(update.warnings)), update.speech_since);
}

template <auto make>
auto without_gil(LiveTranscriber& stream) {
  const py::gil_scoped_release release;
  return (stream.*make)();
}

}  // namespace

void bind_stream(py::module_& module) {
  const py::class_<SpeakerTracker, std::shared_ptr<SpeakerTracker>> tracker(module,
                                                                            "SpeakerTracker");
  py::class_<LiveTranscriber, std::shared_ptr<LiveTranscriber>>(module, "Stream")
      .def(py::init([](std::shared_ptr<Model> model, const Options& options,
                       const std::string& format, py::handle cancel,
                       std::shared_ptr<SpeakerTracker> speakers) {
             const py::gil_scoped_release release;
             const nlohmann::json given = parse_option_object(format);
             return open_stream(std::move(model), options,
                                read_audio_format(given.at("sample_rate"), given.at("channels")),
                                interrupt_poll(cancel), std::move(speakers));
           }),
           py::keep_alive<1, 5>())
      .def("feed",
           [](LiveTranscriber& stream, const Samples& block) { stream.feed(span_of(block)); })
      .def("warnings", &LiveTranscriber::warnings)
      .def("speakers", &LiveTranscriber::speakers)
      .def("waiting", &LiveTranscriber::waiting)
      .def("interval", &LiveTranscriber::interval)
      .def("end", &LiveTranscriber::end)
      .def("stop", without_gil<&LiveTranscriber::stop>)
      .def("seconds_until_due", &LiveTranscriber::seconds_until_due)
      .def("wait_until_due", &LiveTranscriber::wait_until_due,
           py::call_guard<py::gil_scoped_release>())
      .def("set_hotwords", [](LiveTranscriber& stream,
                              const Options& options) { stream.set_hotwords(options.hotwords); })
      .def("finished", &LiveTranscriber::finished)
      .def("update",
           [](LiveTranscriber& stream) {
             return as_python(without_gil<&LiveTranscriber::update>(stream));
           })
      .def("finish",
           [](LiveTranscriber& stream) {
             return as_python(without_gil<&LiveTranscriber::finish>(stream));
           })
      .def("advance", [](LiveTranscriber& stream) -> py::object {
        const std::optional<Update> update = without_gil<&LiveTranscriber::advance>(stream);
        return update ? as_python(*update) : py::none();
      });
}

}  // namespace harken::python
