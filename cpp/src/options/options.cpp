#include "options/options.h"

#include <algorithm>
#include <functional>

#include "options/option_value.h"
#include "text/unicode.h"

namespace harken {
namespace option {
namespace {

using Json = nlohmann::ordered_json;

// Each type has `read`, which parses a value, and `describe`, which gives the type and a default
// value as JSON.

bool read(Flag /*type*/, const OptionValue& value) { return value.flag(); }
Json describe(Flag /*type*/, bool value) { return {{"type", "flag"}, {"default", value}}; }

std::string read(Text /*type*/, const OptionValue& value) { return value.text(); }

Json describe(Text type, const std::string& value) {
  return {{"type", type.kind}, {"default", value.empty() ? Json() : Json(value)}};
}

template <class T>
T read(Range<T> type, const OptionValue& value) {
  return value.number(type.low, type.high);
}

template <class T>
Json describe(Range<T> type, T value) {
  return {{"type", type.kind}, {"default", value}, {"low", type.low}, {"high", type.high}};
}

std::string read(const Choice& type, const OptionValue& value) {
  std::string expected;
  for (const std::string& name : type.names) {
    if (value.json == name) return name;
    expected += (expected.empty() ? "" : " or ") + Json(name).dump();
  }
  value.refuse(expected);
}
Json describe(const Choice& type, const std::string& value) {
  return {{"type", "text"}, {"default", value}, {"choices", type.names}};
}

template <class Type>
Optional<Type>::Value read(const Optional<Type>& type, const OptionValue& value) {
  if (value.json.is_null()) return std::nullopt;
  return read(type.type, value);
}

template <class Type>
Json describe(const Optional<Type>& type, const typename Optional<Type>::Value& value) {
  Json description = describe(type.type, value.value_or(typename Type::Value{}));
  if (!value) description["default"] = nullptr;
  description["takes_none"] = true;
  return description;
}

template <class Type>
List<Type>::Value read(List<Type> type, const OptionValue& value) {
  auto items = value.list([&](const OptionValue& item) { return read(type.item, item); });
  if (items.size() < type.fewest || items.size() > type.most) {
    value.refuse(std::to_string(type.fewest) + " to " + std::to_string(type.most) + " values");
  }
  return items;
}

template <class Type>
Json describe(List<Type> type, const typename List<Type>::Value& value) {
  Json description = describe(type.item, typename Type::Value{});
  description["default"] = value.empty() ? Json() : Json(value);
  description["is_list"] = true;
  return description;
}

void check_count(const OptionValue& value, size_t count) {
  constexpr size_t kMaxTerms = 10'000;
  if (count <= kMaxTerms) return;
  throw Error(ErrorKind::option, value.name + " has " + std::to_string(count) +
                                     " entries; the limit is " + std::to_string(kMaxTerms));
}

Terms::Value read(Terms /*type*/, const OptionValue& value) {
  Terms::Value terms;
  for (const std::string& item : value.list(std::mem_fn(&OptionValue::text))) {
    std::ranges::move(split(item, ",;\n"), std::back_inserter(terms));
  }
  check_count(value, terms.size());
  return terms;
}

Json describe(Terms /*type*/, const Terms::Value& value) { return describe(list(text()), value); }

Replacements::Value read(Replacements /*type*/, const OptionValue& value) {
  constexpr size_t kMaxKeyBytes = 200;
  if (value.json.is_null()) return {};
  if (!value.json.is_object()) value.refuse("a mapping from words to their new spelling");
  check_count(value, value.json.size());
  Replacements::Value replacements;
  for (const auto& [key, text] : value.json.items()) {
    if (trimmed(key).empty() || key.size() > kMaxKeyBytes) {
      OptionValue{"a key of " + value.name, key}.refuse("a word or phrase of up to 200 bytes");
    }
    if (!text.is_string()) OptionValue{"a value of " + value.name, text}.refuse("text");
    replacements[key] = text;
  }
  return replacements;
}

Json describe(Replacements /*type*/, const Replacements::Value& /*value*/) {
  return {{"type", "mapping"}, {"default", nullptr}};
}

Speakers::Value read(Speakers /*type*/, const OptionValue& value) {
  constexpr int kMaxSpeakers = 100;
  if (value.json.is_null() || value.json == false) return {};
  if (value.json == "channels") return {Speakers::Value::channels};
  if (value.json == true) return {Speakers::Value::voices};
  const char* expected =
      "true, false, a count, a pair of lowest and highest count, or \"channels\"";
  if (value.json.is_string()) value.refuse(expected);
  const auto counts =
      value.list([](const OptionValue& count) { return count.number(1, kMaxSpeakers); });
  if (counts.empty() || counts.size() > 2 || counts.front() > counts.back()) value.refuse(expected);
  return {Speakers::Value::voices, counts.front(), counts.back()};
}

Json describe(Speakers /*type*/, Speakers::Value /*value*/) {
  return {{"type", "speakers"}, {"default", false}};
}

KnownSpeakers::Value read(KnownSpeakers /*type*/, const OptionValue& value) {
  constexpr size_t kMaxKnown = 100;
  constexpr size_t kMaxNameBytes = 200;
  KnownSpeakers::Value known;
  for (const std::string& name : value.list(std::mem_fn(&OptionValue::text))) {
    const auto refuse = [&](const char* expected) {
      OptionValue{"a name in " + value.name, name}.refuse(expected);
    };
    if (trimmed(name).empty() || name.size() > kMaxNameBytes) refuse("text of up to 200 bytes");
    if (name.starts_with("SPEAKER_")) refuse("one that does not begin with SPEAKER_");
    if (std::ranges::count(known, name, &KnownSpeaker::name) > 0) refuse("given only once");
    if (known.size() == kMaxKnown) value.refuse("at most 100 people");
    known.push_back({name, {}});
  }
  return known;
}

Json describe(KnownSpeakers /*type*/, const KnownSpeakers::Value& /*value*/) {
  return {{"type", "voices"}, {"default", nullptr}};
}

template <class Visit>
void for_each_option(Visit visit) {
#define HARKEN_OPTION(name, type, uses, help, ...) \
  visit(#name, &Options::name, type, static_cast<unsigned>(uses), help);
#include "options/table.inc"
#undef HARKEN_OPTION
}

Options defaults_for(OptionUse use) {
  Options options;
  // A stream's windows are short, and its words are confirmed by their times.
  options.condition_on_previous_text = options.word_timestamps = use == kStreams;
  return options;
}

void check_combinations(const Options& options) {
  const auto refuse = [](const std::string& message) { throw Error(ErrorKind::option, message); };
  if (options.end && *options.end <= options.start.value_or(0)) refuse("end must come after start");
  if (options.language && (options.multilingual || !options.languages.empty())) {
    refuse(
        "language fixes the language, so it cannot be combined with languages or multilingual, "
        "which are for detecting it");
  }
  for (const auto& [name, is_given] : {std::pair{"speaker_model", !options.speaker_model.empty()},
                                       {"segmentation_model", !options.segmentation_model.empty()},
                                       {"known_speakers", !options.known_speakers.empty()}}) {
    if (is_given && !options.labels_speakers()) {
      refuse(std::string(name) + " needs speakers to be on");
    }
  }
  if (!options.dictation && !options.dictation_commands.empty()) {
    refuse("dictation_commands needs dictation to be on");
  }
  if (options.max_line_count && !options.max_line_width && !options.subtitle_style) {
    refuse("max_line_count needs max_line_width");
  }
  if (options.update_interval >= options.max_backlog)
    refuse("max_backlog must be longer than update_interval");
}

[[noreturn]] void refuse_use(const std::string& name, unsigned uses, OptionUse use) {
  throw Error(ErrorKind::option, use == kAligning     ? "aligning cannot take " + name
                                 : use == kSubtitles  ? "subtitles cannot take " + name
                                 : uses == kSubtitles ? name + " is only for subtitles"
                                                      : name + " is only for streams");
}

void fit_to_stream(Options& options) {
  const Options defaults = defaults_for(kStreams);
  if (options.start == 0) options.start.reset();
  // People who dictate stop to think within a sentence.
  if (options.dictation && !options.given.contains("end_silence")) options.end_silence = 1;
  for_each_option([&](const std::string& name, auto field, const auto& /*type*/, unsigned uses,
                      const char* /*help*/) {
    if ((uses & kStreams) == 0 && options.*field != defaults.*field) {
      throw Error(ErrorKind::option, "a stream cannot take " + name);
    }
  });
  if (options.separates_channels())
    throw Error(ErrorKind::option, "a stream cannot take speakers by channel; open one for each");
  if (options.temperature.front() != 0)
    throw Error(ErrorKind::option, "a stream cannot take a first temperature above 0");
}

}  // namespace
}  // namespace option

Options parse_options(std::string_view json, OptionUse use) {
  const nlohmann::json object = parse_option_object(json);
  Options options = option::defaults_for(use);
  option::for_each_option([&](const std::string& name, auto field, const auto& type, unsigned uses,
                              const char* /*help*/) {
    if (!object.contains(name)) return;
    if (use != kStreams && (uses & use) == 0) option::refuse_use(name, uses, use);
    options.*field = option::read(type, {name, object[name]});
    options.given.insert(name);
  });
  for (const auto& [name, value] : object.items()) {
    if (!options.given.contains(name))
      throw Error(ErrorKind::option, "there is no option called " + name);
  }
  if (!options.known_speakers.empty() && object.value("speakers", nlohmann::json()).is_null()) {
    options.speakers.by = option::Speakers::Value::voices;
  }
  if (!object.contains("dictation")) options.dictation = !options.dictation_commands.empty();
  option::check_combinations(options);
  if (use == kStreams) option::fit_to_stream(options);
  return options;
}

std::string describe_options(OptionUse use) {
  const Options defaults = option::defaults_for(use);
  option::Json table = option::Json::array();
  option::for_each_option(
      [&](const char* name, auto field, const auto& type, unsigned uses, const char* help) {
        if ((uses & use) == 0) return;
        table.push_back(option::describe(type, defaults.*field));
        table.back().update({{"name", name}, {"help", help}, {"has_flag", (uses & kNoFlag) == 0}});
      });
  return table.dump();
}

}  // namespace harken
