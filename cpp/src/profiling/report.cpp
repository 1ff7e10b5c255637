#include "profiling/report.h"

#include "profiling/causes.h"
#include "profiling/operator_table.h"

namespace harken {
namespace {

nlohmann::ordered_json causes_json(const Causes& causes) {
  return {{"next_pass", causes.next_pass},
          {"other_calls", causes.other_calls},
          {"cpu_wait", causes.cpu_wait},
          {"computing", causes.computing()},
          {"rule", causes.rule}};
}

}  // namespace

std::string profile_report(const Profile& profile) {
  using Json = nlohmann::ordered_json;
  const Causes busy = busy_time(profile);
  Json report{{"time_causes",
               {{"other_calls", busy.other_calls},
                {"cpu_wait", busy.cpu_wait},
                {"computing", busy.computing()}}},
              {"time_by_stage", busy.stages},
              {"latency_causes", nullptr},
              {"latency_by_stage", nullptr},
              {"words", Json::array()},
              {"operators", nullptr}};
  const std::vector<WordDelay> delays = word_delays(profile);
  Causes mean;
  for (const auto& [stream, word, delay, causes] : delays) {
    mean.add(causes, 1 / static_cast<double>(delays.size()));
    report["words"].push_back({{"stream", stream},
                               {"word", word.text},
                               {"end", word.end},
                               {"confirmed", delay},
                               {"latency_causes", causes_json(causes)}});
  }
  if (!delays.empty()) {
    report["latency_causes"] = causes_json(mean);
    report["latency_by_stage"] = mean.stages;
  }
  if (!profile.operators.empty()) {
    report["operators"] = operator_table(profile.operators, measure_peaks(profile.threads));
  }
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace harken
