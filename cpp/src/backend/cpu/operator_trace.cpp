#include "backend/cpu/operator_trace.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace harken::onnx {
namespace {

using Json = nlohmann::json;
using std::chrono::microseconds;

struct Event {
  microseconds start;
  microseconds duration;
  int64_t thread;
  std::string kind;
  std::string node;
};

// The file can reach a gigabyte, so each event is dropped from the document once it is read.
void read_events(const std::filesystem::path& path, std::vector<Event>& runs,
                 std::vector<Event>& operators) {
  constexpr std::string_view kSuffix = "_kernel_time";
  const auto take = [&](int depth, Json::parse_event_t what, Json& json) {
    if (depth != 1 || what != Json::parse_event_t::object_end) return true;
    const std::string name = json.at("name");
    Event event{microseconds(json.at("ts").get<int64_t>()),
                microseconds(json.at("dur").get<int64_t>()),
                json.at("tid"),
                {},
                {}};
    if (name == "model_run") runs.push_back(event);
    if (name.ends_with(kSuffix)) {
      event.kind = json.at("args").at("op_name");
      event.node = name.substr(0, name.size() - kSuffix.size());
      operators.push_back(std::move(event));
    }
    return false;
  };
  const MappedFile file(path);
  const auto* text = reinterpret_cast<const char*>(file.bytes().data());
  std::ignore = Json::parse(text, text + file.bytes().size(), take);
}

}  // namespace

OperatorTrace::OperatorTrace(const std::filesystem::path& graph, int threads,
                             OrtCustomOpDomain* operators, const std::filesystem::path& folder)
    : session_(graph, threads, operators, folder / graph.stem()) {}

const Session& OperatorTrace::session_for_run() {
  const std::scoped_lock lock(mutex_);
  runs_.push_back({Clock::now(), std::this_thread::get_id()});
  return session_;
}

// ONNX Runtime has its own clock and thread ids, so its runs are matched to `runs_` by order.
void OperatorTrace::finish(Profiler& profiler) {
  std::vector<Event> runs;
  std::vector<Event> operators;
  read_events(session_.end_profiling(), runs, operators);
  std::ranges::sort(runs, {}, &Event::start);

  const std::scoped_lock lock(mutex_);
  runs.resize(std::min(runs.size(), runs_.size()));
  for (const Event& event : operators) {
    auto index = std::ranges::upper_bound(runs, event.start, {}, &Event::start) - runs.begin() - 1;
    while (index >= 0 && runs[index].thread != event.thread) --index;
    if (index < 0) continue;
    const Clock::time_point start = runs_[index].start + (event.start - runs[index].start);
    profiler.add(event.kind, start, start + event.duration, event.node, runs_[index].thread);
  }
}

}  // namespace harken::onnx
