#include "profiling/trace.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

namespace harken {
namespace {

// Rounds to the clock's own nanoseconds first, so that rounding cannot make adjacent spans overlap.
int64_t microseconds(double seconds) {
  const std::chrono::nanoseconds time(std::llrint(seconds * 1e9));
  return std::chrono::floor<std::chrono::microseconds>(time).count();
}

class TraceWriter {
 public:
  using Json = nlohmann::ordered_json;

  explicit TraceWriter(const std::function<void(std::string_view)>& write) : write_(write) {}

  // Stages and operators get separate tracks: a track's spans must nest, but one operator straddles
  // the stages `encoder` and `cross_keys`.
  void span(const Profile::Span& span, const std::string& category, Json details) {
    const int64_t start = microseconds(span.start);
    details["call"] = span.call;
    event({{"name", span.name},
           {"cat", category},
           {"ph", "X"},
           {"ts", start},
           {"dur", microseconds(span.start + span.duration) - start},
           {"tid", track("thread " + std::to_string(span.thread) + ": " + category + "s")},
           {"args", std::move(details)}});
  }

  void words(const Profile::Pass& pass, const std::vector<Profile::Word>& words,
             const std::string& category) {
    // A microsecond apart, or a viewer would stack a pass's words.
    int64_t time = microseconds(pass.span.start + pass.span.duration);
    for (const Profile::Word& word : words) {
      event({{"name", word.text},
             {"cat", category},
             {"ph", "i"},
             {"s", "t"},
             {"ts", time++},
             {"tid", track(pass.span.call + ": words " + category)},
             {"args", {{"call", pass.span.call}, {"end", word.end}}}});
    }
  }

  void event(Json event) {
    event["pid"] = 1;
    write_(",\n" + event.dump(-1, ' ', true, Json::error_handler_t::replace));
  }

 private:
  // Id 1 is the process.
  size_t track(const std::string& name) {
    const auto [entry, is_new] = tracks_.try_emplace(name, tracks_.size() + 2);
    if (is_new)
      event({{"name", "thread_name"},
             {"ph", "M"},
             {"tid", entry->second},
             {"args", {{"name", name}}}});
    return entry->second;
  }

  const std::function<void(std::string_view)>& write_;
  std::map<std::string, size_t> tracks_;
};

}  // namespace

void write_trace(const Profile& profile, const std::function<void(std::string_view)>& write) {
  write("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n");
  write(R"({"name":"process_name","ph":"M","pid":1,"args":{"name":"harken"}})");
  TraceWriter writer(write);
  // Of two spans that start together, a viewer nests the second in the first, so the longer goes
  // first.
  std::vector<const Profile::Span*> spans;
  spans.reserve(profile.spans.size());
  for (const Profile::Span& span : profile.spans) spans.push_back(&span);
  std::ranges::stable_sort(spans, {}, [](const Profile::Span* span) {
    return std::pair(microseconds(span->start), -span->duration);
  });
  for (const Profile::Span* span : spans)
    writer.span(*span, "stage", {{"cpu_ms", 1e3 * span->cpu}});
  for (const Profile::Operator& run : profile.operators) {
    writer.span(run.span, "operator",
                {{"node", run.node}, {"layer", run.layer}, {"shape", run.shape}});
  }
  for (const auto& [name, time, value] : profile.samples) {
    writer.event(
        {{"name", name}, {"ph", "C"}, {"ts", microseconds(time)}, {"args", {{"value", value}}}});
  }
  for (const Profile::Pass& pass : profile.passes) {
    writer.words(pass, pass.shown, "shown");
    if (!pass.is_hypothesis_model) writer.words(pass, pass.confirmed, "confirmed");
  }
  write("\n]}\n");
}

}  // namespace harken
