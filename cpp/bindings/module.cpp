#include "backend/onnx/runtime.h"
#include "base/threads.h"
#include "bundle/checksums.h"
#include "families/registry.h"
#include "families/whisper/model.h"
#include "model/model.h"
#include "results.h"
#include "text/languages.h"

namespace harken::python {
namespace {

std::vector<std::filesystem::path> usable_drafters(Model& any) {
  WhisperModel& model = WhisperModel::of(any);
  std::vector<std::filesystem::path> files = model.own_drafters();
  std::erase_if(files, [&model](const std::filesystem::path& file) {
    try {
      model.drafter(file);
      return false;
    } catch (const Error&) {
      return true;  // transcription warns about this file
    }
  });
  return files;
}

py::object info_of(const Manifest& manifest) {
  py::list codes;
  for (const Language& language : manifest.languages) codes.append(language.code);
  return result_type("ModelInfo")(manifest.name, manifest.family, manifest.precision,
                                  py::tuple(codes), manifest.detects_language, manifest.translates);
}

template <auto verify>
void verifying(const std::filesystem::path& path) {
  const std::function<void()> poll = interrupt_poll(py::none());
  const py::gil_scoped_release release;
  verify(path, poll);
}

// The shipped drafters, the trained ones, and the table of languages.
using Shipped = std::array<std::filesystem::path, 3>;

LoadSettings settings_of(int threads, const Shipped& files, const Device& device) {
  return {threads, device, files[0], files[1], files[2]};
}

// It holds no Python object, since a model may be freed without the GIL.
std::filesystem::path find_member(const std::string& name,
                                  const std::optional<std::string>& precision,
                                  const Device& device) {
  const py::gil_scoped_acquire acquire;
  try {
    return py::module_::import("harken.loading.auto")
        .attr("find_member")(name, precision, device)
        .cast<std::filesystem::path>();
  } catch (const py::error_already_set& error) {
    if (!error.matches(py::module_::import("harken.errors").attr("ModelError"))) throw;
    throw Error(ErrorKind::model, encoded(py::str(error.value())));
  }
}

void bind_model(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def(py::init([](const std::filesystem::path& bundle, int threads, const Shipped& files,
                       const Device& device) {
        const py::gil_scoped_release release;
        return open_model(bundle, settings_of(threads, files, device));
      }))
      .def_static(
          "auto",
          [](const std::optional<std::string>& precision, int threads, const Shipped& files,
             const Device& device) {
            const py::gil_scoped_release release;
            return open_auto(
                [=](const std::string& name) { return find_member(name, precision, device); },
                settings_of(threads, files, device));
          })
      .def("close", [](Model& model) { model.engine().close(); })
      .def("fingerprint",
           [](Model& model) { return whisper_bundle(model.engine()).fingerprint().whole; })
      .def("folder", [](Model& model) { return model.bundle().folder(); })
      .def("info", [](Model& model) { return info_of(model.bundle().manifest()); })
      .def("drafters", usable_drafters)
      .def("start_profile", &Model::start_profile, py::call_guard<py::gil_scoped_release>())
      .def("restart_profile", [](Model& model) { model.engine().profiler().restart(); })
      .def("stop_profile", &Model::stop_profile, py::call_guard<py::gil_scoped_release>())
      .def("histograms", [](Model& model) {
        py::dict found;
        for (const auto& [name, each] : model.engine().profiler().histograms())
          found[name.c_str()] = py::make_tuple(each.counts, each.sum);
        return found;
      });
}

}  // namespace

py::object to_exception(const Error& error) {
  // In the order of ErrorKind.
  constexpr std::array kNames{"AudioError", "ModelError", "OptionError", "Cancelled",
                              "HarkenError"};
  const py::object message = py::bytes(error.what()).attr("decode")("utf-8", "replace");
  return py::module_::import("harken.errors")
      .attr(kNames.at(static_cast<size_t>(error.kind())))(message);
}

std::function<void()> interrupt_poll(py::handle cancel) {
  return [cancel] {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!cancel.is_none() && cancel.attr("is_set")().cast<bool>()) {
      throw Error(ErrorKind::cancelled, "the call was cancelled");
    }
  };
}

}  // namespace harken::python

PYBIND11_MODULE(_core, module) {
  using namespace harken;
  namespace py = pybind11;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const py::object exception = python::to_exception(error);
      py::set_error(py::type::handle_of(exception), exception);
    }
  });
  module.attr("BUNDLE_FORMAT") = kBundleFormat;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("default_threads", default_threads);
  module.def("load_runtime", onnx::load_runtime);
  module.def("verify_bundle", python::verifying<verify_bundle>);
  module.def("verify_listed_files", python::verifying<verify_listed_files>);
  module.def("bundles_in", bundles_in);
  module.def("language_code", language_code);
  module.def("language_name", language_name);
  python::bind_devices(module);
  python::bind_model(module);
  python::bind_transcription(module);
  python::bind_transcript(module);
  python::bind_profiling(module);
  python::bind_stream(module);
  py::module_ tools = module.def_submodule("tools");
  python::bind_tools(tools);
  py::module_ inspection = module.def_submodule("inspection");
  python::bind_inspection(inspection);
  python::bind_stand_ins(inspection);
}
