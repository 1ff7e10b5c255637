#include "backend/onnx/runtime.h"
#include "bindings.h"
#include "decode/silence_check.h"

namespace harken::python {
namespace {

using Clips = std::vector<std::vector<float>>;

void bind_model(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def(py::init([](const std::filesystem::path& bundle, int threads) {
        const py::gil_scoped_release release;
        return Model::open(bundle, threads);
      }))
      .def("close", [](Model& model) { model.scheduler().close(); })
      .def("build_silence_cache",
           [](Model& model, const Clips& clips, const std::filesystem::path& file) {
             Call call(model.scheduler(), false, interrupt_poll(py::none()));
             const py::gil_scoped_release release;
             build_silence_cache(model, clips, file, call);
           })
      .def("check_silence_cache", [](Model& model, const Samples& clip) {
        Call call(model.scheduler(), false, interrupt_poll(py::none()));
        const py::gil_scoped_release release;
        const SilenceVerdict verdict = check_silence_cache(model, span_of(clip), call);
        return std::pair(verdict.divergence, verdict.fault);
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
  module.def("load_runtime", onnx::load_runtime);
  python::bind_model(module);
  python::bind_transcription(module);
  py::module_ inspection = module.def_submodule("inspection");
  python::bind_inspection(inspection);
}
