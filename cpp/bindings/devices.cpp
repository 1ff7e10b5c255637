#include "backend/onnx/provider.h"
#include "bindings.h"
#include "kernels/kernels.h"
#include "model/device.h"

namespace harken::python {
namespace {

struct PythonCaches final : device::Caches {
  ~PythonCaches() override {
    const PyGILState_STATE lock = PyGILState_Ensure();
    object.release().dec_ref();
    PyGILState_Release(lock);
  }

  py::object object;
};

// A Runner implemented by a Python object, so that tests can run the device back end anywhere.
class PythonRunner final : public device::Runner {
 public:
  // The object must outlive every model that uses it.
  explicit PythonRunner(py::handle object) : object_(object) {}

  std::unique_ptr<device::Caches> new_caches(int /*lanes*/) override {
    const py::gil_scoped_acquire acquire;
    auto caches = std::make_unique<PythonCaches>();
    caches->object = object_.attr("new_caches")();
    return caches;
  }

  void run(const device::Run& run) override {
    const py::gil_scoped_acquire acquire;
    const auto view = [this](const auto* values, const std::vector<int64_t>& shape) {
      return py::array(shape, values, object_);
    };
    py::dict inputs;
    py::dict outputs;
    for (const device::Input& input : run.inputs) {
      inputs[input.name] =
          std::visit([&](const auto* values) { return view(values, input.shape); }, input.values);
    }
    for (const device::Output& output : run.outputs) {
      outputs[output.name] = view(output.values, output.shape);
    }
    const py::object caches =
        run.caches ? static_cast<PythonCaches*>(run.caches)->object : py::none();
    object_.attr("run")(run.program, run.frames, inputs, outputs, caches);
  }

 private:
  py::handle object_;
};

}  // namespace

void bind_devices(py::module_& module) {
  py::class_<Device>(module, "Device")
      .def(py::init(&find_device))
      .def_readonly("target", &Device::target)
      .def_readonly("encoder_only", &Device::encoder_only);
  module.def("target_folder", target_folder);
  module.def("providers", onnx::available_providers);
  module.def("kernel_sets", [] {
    std::vector<std::string> names;
    for (const kernels::Kernels* set : kernels::supported()) names.emplace_back(set->name);
    return std::pair(names, std::string(kernels::best().name));
  });
}

void bind_stand_ins(py::module_& module) {
  module.def("device_on_runner", [](const std::string& target, py::handle runner) {
    return Device{.target = target, .runner = std::make_shared<PythonRunner>(runner)};
  });
  module.def("encoder_on_cpu_provider", [] { return Device{"onnx", onnx::kCpuProvider, 0, true}; });
}

}  // namespace harken::python
