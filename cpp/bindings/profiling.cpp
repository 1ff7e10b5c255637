#include <nlohmann/json.hpp>

#include "base/threads.h"
#include "bindings.h"
#include "profiling/peaks.h"
#include "profiling/report.h"
#include "profiling/trace.h"

namespace harken {

// So that tests can keep what a real run recorded.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Span, name, start, duration, thread, cpu, call)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Word, text, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Pass, span, cpu_wait, fed, heard, confirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Operator, span, node)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Profile, spans, operators, passes, counters,
                                                cpu_wait, threads)

}  // namespace harken

namespace harken::python {
namespace {

py::list spans_of(const Profile& profile) {
  py::list spans;
  const auto add = [&](const Profile::Span& span, const std::string& node) {
    spans.append(py::make_tuple(span.name, span.start, span.duration, span.thread, node, span.cpu,
                                span.call));
  };
  for (const Profile::Span& span : profile.spans) add(span, "");
  for (const Profile::Operator& run : profile.operators) add(run.span, run.node);
  return spans;
}

}  // namespace

void bind_profiling(py::module_& module) {
  py::class_<Profile>(module, "Profile")
      .def(py::init(
          [](const std::string& json) { return nlohmann::json::parse(json).get<Profile>(); }))
      .def("to_json", [](const Profile& profile) { return nlohmann::json(profile).dump(); })
      .def("spans", spans_of)
      .def_readonly("counters", &Profile::counters)
      .def("report", profile_report, py::call_guard<py::gil_scoped_release>())
      .def("write_trace", [](const Profile& profile, const py::function& write) {
        write_trace(profile, [&write](std::string_view piece) { write(py::bytes(piece)); });
      });
  module.attr("HISTOGRAM_BOUNDS") = Histogram::kBounds;
  module.def("measure_peaks", [](int threads) {
    const Peaks peaks = measure_peaks(threads);
    return std::map<std::string, double>{{"fp32", peaks.float_operations},
                                         {"int8", peaks.int8_operations},
                                         {"memory", peaks.memory_bytes}};
  });
  module.def("usable_cores", usable_cores);
  module.def("cpu_quota", [] { return cpu_quota(); });
}

}  // namespace harken::python
