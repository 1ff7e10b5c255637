#include "base/trace.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

namespace harken {
namespace {

using Span = Profile::Span;

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true);
}

std::string category(const Span& span) { return span.node.empty() ? "stage" : "operator"; }

// Stages and operators get separate tracks: a track's spans must nest, but one operator straddles
// the stages `encoder` and `cross_keys`. Id 1 is the process.
int64_t track(const Span& span) {
  return 2 + 2 * int64_t{span.thread} + (span.node.empty() ? 0 : 1);
}

// Rounds to the clock's own nanoseconds first, so that rounding cannot make adjacent spans overlap.
int64_t microseconds(double seconds) {
  const std::chrono::nanoseconds time(std::llrint(seconds * 1e9));
  return std::chrono::floor<std::chrono::microseconds>(time).count();
}

std::string track_event(const Span& span) {
  return R"({"name":"thread_name","ph":"M","pid":1,"tid":)" + std::to_string(track(span)) +
         R"(,"args":{"name":"thread )" + std::to_string(span.thread) + ": " + category(span) +
         R"(s"}})";
}

std::string span_event(const Span& span) {
  const int64_t start = microseconds(span.start);
  const int64_t end = microseconds(span.start + span.duration);
  return R"({"name":)" + json_string(span.name) + R"(,"cat":")" + category(span) +
         R"(","ph":"X","ts":)" + std::to_string(start) + R"(,"dur":)" +
         std::to_string(end - start) + R"(,"pid":1,"tid":)" + std::to_string(track(span)) +
         (span.node.empty() ? "}" : R"(,"args":{"node":)" + json_string(span.node) + "}}");
}

}  // namespace

void write_trace(std::span<const Span> spans, const std::function<void(std::string_view)>& write) {
  write("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n");
  write(R"({"name":"process_name","ph":"M","pid":1,"args":{"name":"harken"}})");
  std::set<int64_t> tracks;
  std::vector<size_t> order;
  for (const Span& span : spans) {
    if (tracks.insert(track(span)).second) write(",\n" + track_event(span));
    order.push_back(order.size());
  }
  // Of two spans that start together, a viewer nests the second in the first, so the longer goes
  // first.
  std::ranges::sort(order, {}, [spans](size_t index) {
    return std::tuple(microseconds(spans[index].start), -spans[index].duration, index);
  });
  for (const size_t index : order) write(",\n" + span_event(spans[index]));
  write("\n]}\n");
}

}  // namespace harken
