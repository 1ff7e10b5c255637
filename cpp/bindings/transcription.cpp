#include "jobs/align/align.h"
#include "jobs/checking.h"
#include "jobs/file/language_query.h"
#include "jobs/file/pipeline.h"
#include "jobs/file/relabelling.h"
#include "jobs/file/splitting.h"
#include "results.h"
#include "speakers/setup.h"
#include "text/chinese_script.h"

namespace harken::python {
namespace {

// Reads from a harken.media.AudioReader, which the Python side keeps alive.
class ReaderSource final : public AudioSource {
 public:
  explicit ReaderSource(py::handle reader) : reader_(reader) {}

  int skip_to(int second) override {
    const py::gil_scoped_acquire acquire;
    return reader_.attr("skip_to")(second).cast<int>();
  }

  std::optional<AudioBlock> read() override {
    const py::gil_scoped_acquire acquire;
    try {
      const py::object block = reader_.attr("read")();
      if (block.is_none()) return std::nullopt;
      const auto [samples, rate] = block.cast<std::pair<Samples, int>>();
      samples_.assign(samples.data(), samples.data() + samples.size());
      return AudioBlock{samples_, static_cast<int>(samples.shape(0)), rate};
    } catch (const py::error_already_set& error) {
      if (!error.matches(py::module_::import("harken.errors").attr("AudioError"))) throw;
      throw Error(ErrorKind::audio, "the audio cannot be read");
    }
  }

 private:
  py::handle reader_;
  std::vector<float> samples_;
};

std::function<void(double)> progress_callback(py::handle progress) {
  if (progress.is_none()) return nullptr;
  return [progress](double seconds) {
    const py::gil_scoped_acquire acquire;
    progress(seconds);
  };
}

// The handles are kept alive by the binding, so the pipeline never counts references without the
// GIL.
std::unique_ptr<Pipeline> open_pipeline(std::shared_ptr<Model> model, const Options& options,
                                        py::handle next_reader, py::handle progress,
                                        py::handle cancel, bool early_text) {
  Pipeline::Callbacks callbacks;
  callbacks.next_source = [next_reader]() -> std::unique_ptr<AudioSource> {
    const py::gil_scoped_acquire acquire;
    const py::object reader = next_reader();
    return reader.is_none() ? nullptr : std::make_unique<ReaderSource>(reader);
  };
  callbacks.progress = progress_callback(progress);
  callbacks.poll = interrupt_poll(cancel);
  return std::make_unique<Pipeline>(std::move(model), options, std::move(callbacks), early_text);
}

py::object next_event(Pipeline& pipeline) {
  const std::optional<Pipeline::Event> event = [&pipeline] {
    const py::gil_scoped_release release;
    return pipeline.next();
  }();
  if (!event) return py::none();
  return py::make_tuple(
      event->input,
      std::visit([](const auto& content) { return to_python(content); }, event->content));
}

py::tuple label(Model& model, const Options& options, py::handle reader, const py::sequence& given,
                py::handle cancel) {
  std::vector<Segment> segments = segments_from(given);
  const Labelled labelled = [&] {
    const py::gil_scoped_release release;
    return label_speakers(model, options, std::make_unique<ReaderSource>(reader),
                          std::move(segments), interrupt_poll(cancel));
  }();
  return py::make_tuple(to_tuple(labelled.segments), to_tuple(labelled.turns), labelled.warnings);
}

// The opencc package does not export its C functions on every platform.
TextConverter python_converter(const std::string& configuration) {
  return [configuration](const std::string& text) {
    const py::gil_scoped_acquire acquire;
    return py::module_::import("harken.native.scripts")
        .attr("convert")(text, configuration)
        .cast<std::string>();
  };
}

py::object align_text(Model& model, const Options& options, py::handle reader,
                      const std::string& text, bool by_paragraph, py::handle progress,
                      py::handle cancel) {
  const AlignRequest request{text, by_paragraph, progress_callback(progress),
                             interrupt_poll(cancel)};
  const Transcript aligned = [&] {
    const py::gil_scoped_release release;
    ReaderSource source(reader);
    return align(model, options, source, request);
  }();
  return to_python(aligned);
}

}  // namespace

void bind_transcription(py::module_& module) {
  py::class_<Pipeline>(module, "Pipeline")
      .def(py::init(&open_pipeline), py::keep_alive<1, 4>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 6>())
      .def("next", next_event);
  module.def("align", align_text);
  module.def("label_speakers", label);
  module.def("measure_voice",
             [](Model& model, const Options& options, py::handle reader, py::handle cancel) {
               const py::gil_scoped_release release;
               ReaderSource source(reader);
               return write_voice(measure_voice(model, options, source, interrupt_poll(cancel)));
             });
  module.def("speaker_model_name", speaker_model_name, py::call_guard<py::gil_scoped_release>());
  module.def("model_of_voice", [](const std::string& json) { return read_voice(json).model; });
  module.def("detect_language",
             [](Model& model, const Options& options, py::handle reader, py::handle cancel) {
               const py::gil_scoped_release release;
               return detect_language(model, options, std::make_unique<ReaderSource>(reader),
                                      interrupt_poll(cancel));
             });
  module.def("check_options", [](Model& model, const Options& options) {
    const py::gil_scoped_release release;
    return check_options(model, options);
  });
  set_converter_factory(python_converter);
  module.def("find_split", [](Model& model, const Samples& block, int rate) {
    const AudioBlock audio{span_of(block), static_cast<int>(block.shape(0)), rate};
    const py::gil_scoped_release release;
    return find_split(audio, model.voice_activity());
  });
  py::enum_<OptionUse>(module, "Use")
      .value("FILES", kFiles)
      .value("STREAMS", kStreams)
      .value("JOBS", kJobs)
      .value("ALIGNING", kAligning)
      .value("SUBTITLES", kSubtitles);
  module.def("describe_options", describe_options);
  py::class_<Options>(module, "Options")
      .def(py::init(&parse_options))
      .def_property_readonly("hears_voices", &Options::hears_voices)
      .def("set_voice",
           [](Options& options, size_t index, std::string json) {
             options.known_speakers.at(index).saved_voice = std::move(json);
           })
      .def("read_known_speaker", [](Options& options, size_t index, py::handle reader) {
        ReaderSource source(reader);
        options.known_speakers.at(index).samples = read_known_speaker(source);
      });
}

}  // namespace harken::python
