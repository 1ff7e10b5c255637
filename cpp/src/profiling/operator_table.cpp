#include "profiling/operator_table.h"

#include <algorithm>
#include <map>

namespace harken {
namespace {

using Json = nlohmann::ordered_json;

struct OperatorRow {
  size_t place = 0;  // by its first run
  int64_t count = 0;
  double seconds = 0;
  double least_seconds = 0;
  double operations = 0;
  double bytes = 0;
  double arithmetic_seconds = 0;         // of the least, in runs that arithmetic limits
  std::map<std::string, double> shapes;  // with their seconds

  void add(const Profile::Operator& run, const Peaks& peaks) {
    const Work& work = run.work;
    const double arithmetic = work.int8_operations / peaks.int8_operations +
                              work.float_operations / peaks.float_operations;
    const double reading =
        std::max(work.stored_bytes / peaks.memory_bytes, run.bytes / peaks.cache_bytes);
    ++count;
    seconds += run.span.duration;
    least_seconds += std::max(arithmetic, reading);
    arithmetic_seconds += arithmetic > reading ? arithmetic : 0;
    operations += work.int8_operations + work.float_operations;
    bytes += run.bytes;
    shapes[run.shape] += run.span.duration;
  }

  Json to_json(const char* key, const std::string& name) const {
    constexpr size_t kShapesListed = 3;
    std::vector<std::pair<std::string, double>> ranked(shapes.begin(), shapes.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, double>::second);
    Json costliest = Json::array();
    for (size_t i = 0; i < std::min(ranked.size(), kShapesListed); ++i)
      costliest.push_back(ranked[i].first);
    // ONNX Runtime times whole microseconds.
    const double time = std::max(seconds, 1e-6 * static_cast<double>(count));
    return {{key, name},
            {"count", count},
            {"seconds", seconds},
            {"shapes", costliest},
            {"operations", operations},
            {"bytes", bytes},
            {"operations_per_second", operations / time},
            {"bytes_per_second", bytes / time},
            {"limited_by", 2 * arithmetic_seconds > least_seconds ? "arithmetic" : "memory"},
            {"share_of_limit", least_seconds / time}};
  }
};

template <class Name, class Rank>
Json rows_by(const char* key, std::span<const Profile::Operator> operators, const Peaks& peaks,
             Name name, Rank rank) {
  std::map<std::string, OperatorRow> rows;
  for (const Profile::Operator& run : operators) {
    rows.try_emplace(name(run), OperatorRow{rows.size()}).first->second.add(run, peaks);
  }
  std::vector<std::pair<std::string, OperatorRow>> ranked(rows.begin(), rows.end());
  std::ranges::stable_sort(ranked, {}, [&](const auto& row) { return rank(row.second); });
  Json table = Json::array();
  for (const auto& [own, row] : ranked) table.push_back(row.to_json(key, own));
  return table;
}

}  // namespace

Json operator_table(std::span<const Profile::Operator> operators, const Peaks& peaks) {
  // A product of one row and one of a thousand have different limits, so graphs stay apart.
  const auto kind = [](const Profile::Operator& run) {
    return run.layer.substr(0, run.layer.find_first_of("./")) + " " + run.span.name;
  };
  const auto layer = [](const Profile::Operator& run) { return run.layer; };
  return {{"peaks",
           {{"float_operations", peaks.float_operations},
            {"int8_operations", peaks.int8_operations},
            {"memory_bytes", peaks.memory_bytes},
            {"cache_bytes", peaks.cache_bytes}}},
          {"by_kind", rows_by("kind", operators, peaks, kind,
                              [](const OperatorRow& row) { return -row.seconds; })},
          {"by_layer", rows_by("layer", operators, peaks, layer,
                               [](const OperatorRow& row) { return row.place; })}};
}

}  // namespace harken
