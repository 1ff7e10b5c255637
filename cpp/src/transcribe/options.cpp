#include "transcribe/options.h"

#include "transcribe/option_value.h"

namespace harken {
namespace {

using Json = nlohmann::json;
using Value = OptionValue;

constexpr int kMaxWidth = 32;
constexpr int kMaxSpeakers = 100;
constexpr size_t kMaxTemperatures = 32;
constexpr size_t kMaxJsonBytes = 1 << 20;
constexpr double kMaxSeconds = 1e9;

void read_speakers(const Value& value, Options& options) {
  if (value.json.is_null() || value.json == false) return;
  options.speakers =
      value.json == "channels" ? Options::Speakers::channels : Options::Speakers::voices;
  if (value.json == true || value.json == "channels") return;
  const char* expected =
      "true, false, a count, a pair of lowest and highest count, or \"channels\"";
  if (value.json.is_string()) value.refuse(expected);
  const auto counts = value.list([](const Value& count) { return count.number(1, kMaxSpeakers); });
  if (counts.empty() || counts.size() > 2 || counts.front() > counts.back()) value.refuse(expected);
  options.min_speakers = counts.front();
  options.max_speakers = counts.back();
}

void read_option(const Value& value, Options& o) {
  const std::string& name = value.name;
  const auto text = [](const Value& item) { return item.text(); };
  // clang-format off
  if (name == "language") { if (!value.json.is_null()) o.language = value.text(); }
  else if (name == "languages") o.languages = value.list(text);
  else if (name == "multilingual") o.multilingual = value.flag();
  else if (name == "beam_size") o.beam_size = value.number(1, kMaxWidth);
  else if (name == "best_of") o.best_of = value.number(1, kMaxWidth);
  else if (name == "patience") o.patience = value.number(0.1, 10.0);
  else if (name == "length_penalty") o.length_penalty = value.optional(0.0, 1.0);
  else if (name == "seed") o.seed = value.number<int64_t>(0, INT64_MAX);
  else if (name == "initial_prompt") o.initial_prompt = value.text();
  else if (name == "hotwords") o.hotwords = value.list(text);
  else if (name == "condition_on_previous_text") o.condition_on_previous_text = value.flag();
  else if (name == "without_timestamps") o.without_timestamps = value.flag();
  else if (name == "max_new_tokens") o.max_new_tokens = value.optional(4, 4096);
  else if (name == "compression_ratio_threshold") o.compression_ratio_threshold = value.optional(0.0, 1e3);
  else if (name == "logprob_threshold") o.logprob_threshold = value.optional(-1e3, 1e3);
  else if (name == "no_speech_threshold") o.no_speech_threshold = value.optional(0.0, 1.0);
  else if (name == "compression_ratio_hallucination_threshold") o.compression_ratio_hallucination_threshold = value.optional(0.0, 1e3);
  else if (name == "vad_filter") o.vad_filter = value.flag();
  else if (name == "silence_cache") o.silence_cache = value.flag();
  else if (name == "word_timestamps") o.word_timestamps = value.flag();
  else if (name == "speakers") read_speakers(value, o);
  else if (name == "speaker_model") o.speaker_model = value.text();
  else if (name == "drafter") o.drafter = value.text();
  else if (name == "draft_text") o.draft_text = value.text();
  else if (name == "batch_size") o.batch_size = value.number(1, 256);
  else if (name == "start") o.start = value.optional(0.0, kMaxSeconds).value_or(0);
  else if (name == "end") o.end = value.optional(0.0, kMaxSeconds);
  else if (name == "urgent") o.urgent = value.flag();
  // clang-format on
  else if (name == "task") {
    o.task_is_given = true;
    o.translate = value.json == "translate";
    if (!o.translate && value.json != "transcribe") value.refuse(R"("transcribe" or "translate")");
  } else if (name == "temperature") {
    o.temperature = value.list([](const Value& item) { return item.number(0.0, 2.0); });
    if (o.temperature.empty() || o.temperature.size() > kMaxTemperatures) {
      value.refuse("1 to " + std::to_string(kMaxTemperatures) + " numbers");
    }
  } else if (name == "suppress_tokens") {
    o.suppress_tokens = value.list([](const Value& item) { return item.number(-1, 1 << 20); });
  } else {
    throw Error(ErrorKind::option, "there is no option called " + name);
  }
}

}  // namespace

Json parse_option_object(std::string_view json) {
  if (json.size() > kMaxJsonBytes) throw Error(ErrorKind::option, "the options exceed 1 MiB");
  const auto shallow = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 4) throw Error(ErrorKind::option, "the options are nested too deeply");
    return true;
  };
  Json object = Json::parse(json, shallow, false);
  if (!object.is_object()) {
    throw Error(ErrorKind::option, "the options must be finite numbers and valid Unicode text");
  }
  return object;
}

Options parse_options(std::string_view json, Options options) {
  const Json object = parse_option_object(json);
  for (const auto& [name, value] : object.items()) read_option({name, value}, options);
  if (options.end && *options.end <= options.start) {
    throw Error(ErrorKind::option, "end must come after start");
  }
  if (options.language && (options.multilingual || !options.languages.empty())) {
    throw Error(ErrorKind::option,
                "language fixes the language, so it cannot be combined with "
                "languages or multilingual, which are for detecting it");
  }
  if (!options.speaker_model.empty() && options.speakers != Options::Speakers::voices) {
    throw Error(ErrorKind::option, "speaker_model needs speakers to be true, a count or a range");
  }
  return options;
}

}  // namespace harken
