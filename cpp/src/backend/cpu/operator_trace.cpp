#include "backend/cpu/operator_trace.h"

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/files.h"

namespace harken::onnx {
namespace {

using Json = nlohmann::json;
using Shape = std::vector<double>;
using std::chrono::microseconds;

constexpr double kLastLevelCacheBytes = 32 << 20;  // a usual size

struct Event {
  microseconds start;
  int64_t thread;
  Profile::Operator run;
};

// Empty if there is no such tensor. ONNX Runtime leaves out the weights that it has packed.
Shape shape_in(const Json& tensors, size_t index) {
  return index < tensors.size() ? tensors[index].front().get<Shape>() : Shape();
}

double size_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies());
}

// The products of ONNX Runtime's own operators. The others only move data.
Work stock_work(const std::string& kind, const std::string& node, const Json& inputs,
                const Shape& output) {
  const Shape input = shape_in(inputs, 0);
  const Shape weights = shape_in(inputs, 1);
  if (input.empty() || output.empty()) return {};
  double depth = 0;  // of the sum behind each output
  if (kind.ends_with("MatMul") || kind.ends_with("Gemm")) {
    depth = input.back();
  } else if (kind == "LSTM") {
    depth = 4 * (input.back() + output.back());
  } else if (kind == "QLinearConv") {  // its channels come last, and Harken names it by its taps
    depth = input.back() * (node.find("3x3") != std::string::npos ? 9 : 1);
  } else if (kind.ends_with("Conv") && weights.size() > 2) {
    depth = size_of(weights) / weights.front();
  }
  return Work::of({}, 2 * depth * size_of(output), kind == "QLinearConv", 0);
}

std::string text_of_shape(const auto& sizes) {
  std::string text;
  for (const auto size : sizes) {
    if (!text.empty()) text += 'x';
    text += std::to_string(static_cast<int64_t>(size));
  }
  return text;
}

Profile::Operator read_operator(std::string node, const Json& about) {
  const std::string kind = about.at("op_name");
  const Shape output = shape_in(about.value("output_type_shape", Json::array()), 0);
  const Work work = stock_work(kind, node, about.value("input_type_shape", Json::array()), output);
  const auto bytes = [&](const char* name) { return std::stod(about.value(name, "0")); };
  return {.span = {kind},
          .node = std::move(node),
          .shape = text_of_shape(output),
          .work = work,
          // Those of an operator that picks from its input are far fewer than that.
          .bytes = bytes("output_size") + (kind == "Gather" || kind == "Slice"
                                               ? bytes("output_size")
                                               : bytes("activation_size"))};
}

// The file can reach a gigabyte, so each event is dropped from the document once it is read.
void read_events(const std::filesystem::path& path, std::vector<Event>& runs,
                 std::vector<Event>& operators) {
  constexpr std::string_view kSuffix = "_kernel_time";
  const auto take = [&](int depth, Json::parse_event_t what, Json& json) {
    if (depth != 1 || what != Json::parse_event_t::object_end) return true;
    const std::string name = json.at("name");
    Event event{microseconds(json.at("ts").get<int64_t>()), json.at("tid")};
    if (name == "model_run") runs.push_back(event);
    // An If holds other operators, which are listed too.
    if (name.ends_with(kSuffix) && json.at("args").at("op_name") != "If") {
      event.run = read_operator(name.substr(0, name.size() - kSuffix.size()), json.at("args"));
      event.run.span.duration = json.at("dur").get<double>() * 1e-6;
      operators.push_back(std::move(event));
    }
    return false;
  };
  const MappedFile file(path);
  const auto* text = reinterpret_cast<const char*>(file.bytes().data());
  std::ignore = Json::parse(text, text + file.bytes().size(), take);
}

// Harken names a node after its weights, as in "encoder.layers.3.fc1". Empty for any other.
std::string layer_of(const std::string& node) {
  for (const std::string_view marker : {"coder.layers.", "block."}) {
    const size_t at = node.find(marker);
    if (at != std::string::npos) return node.substr(0, node.find('.', at + marker.size()));
  }
  return {};
}

// One with a number for a name, such as "attention.3", belongs with the one before it.
bool is_unnamed(const std::string& node) {
  const size_t dot = node.find('.');
  return dot != std::string::npos &&
         node.find_first_not_of("0123456789", dot + 1) == std::string::npos;
}

std::filesystem::path unused_prefix(const std::filesystem::path& folder) {
  static std::atomic<int> traces = 0;
  return folder / std::to_string(++traces);
}

}  // namespace

OperatorTrace::OperatorTrace(const std::filesystem::path& graph, int threads,
                             OrtCustomOpDomain* operators, const std::filesystem::path& folder,
                             std::string label)
    : session_(graph, threads, operators, unused_prefix(folder)), label_(std::move(label)) {}

void OperatorTrace::run(Pass& pass, std::span<const OrtValue* const> inputs,
                        std::span<OrtValue*> outputs) {
  std::unique_lock lock(mutex_);
  const size_t index = runs_.size();
  runs_.push_back({Clock::now(), std::this_thread::get_id(), current_call()});
  lock.unlock();
  decltype(Run::log) log;
  pass.log = &log;
  session_.run(inputs, outputs);
  pass.log = nullptr;
  double stored = 0;
  for (const auto& [name, work] : log) stored += work.stored_bytes;
  lock.lock();
  runs_[index].log = std::move(log);
  runs_[index].stays_in_cache = stored <= kLastLevelCacheBytes;
}

// ONNX Runtime has its own clock and thread ids, so its runs are matched to `runs_` by order.
void OperatorTrace::finish(Profiler& profiler) {
  std::vector<Event> runs;
  std::vector<Event> operators;
  read_events(session_.end_profiling(), runs, operators);
  std::ranges::sort(runs, {}, &Event::start);

  const std::scoped_lock lock(mutex_);
  runs.resize(std::min(runs.size(), runs_.size()));
  std::vector<size_t> logged(runs.size());
  std::vector<std::string> layers(runs.size());
  for (auto& [start, thread, run] : operators) {
    auto index = std::ranges::upper_bound(runs, start, {}, &Event::start) - runs.begin() - 1;
    while (index >= 0 && runs[index].thread != thread) --index;
    if (index < 0) continue;
    const Run& own = runs_[index];
    if (size_t& next = logged[index];
        next < own.log.size() && own.log[next].first == run.span.name) {
      run.work = own.log[next++].second;
      if (run.work.shape[0] > 0) run.shape = text_of_shape(run.work.shape);
      run.bytes += run.work.stored_bytes;
      if (own.stays_in_cache) run.work.stored_bytes = 0;
    }
    if (const std::string layer = layer_of(run.node); !layer.empty() || !is_unnamed(run.node)) {
      layers[index] = layer;
    }
    const std::string& layer = layers[index];
    run.layer = layer.empty() ? label_ : layer.starts_with(label_) ? layer : label_ + "/" + layer;
    run.span.call = own.call;
    profiler.add(std::move(run), own.start + (start - runs[index].start), own.thread);
  }
}

}  // namespace harken::onnx
