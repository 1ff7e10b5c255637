#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "transcript/json.h"

namespace harken {
namespace {

// nlohmann/json escapes the strings. It would write one time in a thousand with 17 digits.
struct JsonWriter {
  std::string text;

  void value(const std::string& string) {
    text += nlohmann::json(string).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  void value(std::integral auto number) { text += std::to_string(number); }
  void value(bool flag) { text += flag ? "true" : "false"; }
  void value(const Speaker& speaker) { value(speaker.name); }
  void value(double number) {
    std::array<char, 32> digits{};
    std::to_chars(digits.data(), digits.data() + digits.size(), number);
    const std::string_view written = digits.data();
    text += std::isfinite(number) ? written : "null";
    if (written.find_first_not_of("-0123456789") == std::string_view::npos) text += ".0";
  }
  template <class Item>
  void value(const std::vector<Item>& items) {
    text += '[';
    for (const Item& item : items) {
      if (&item != items.data()) text += ", ";
      value(item);
    }
    text += ']';
  }

  // What was not asked for is left out.
  template <class Value, class... More>
  void fields(const char* name, const std::optional<Value>& given, const More&... more) {
    if (given) fields(name, *given);
    fields(more...);
  }
  void fields(const char* name, const auto& given, const auto&... more) {
    text.append(text.back() == '{' ? "\"" : ", \"").append(name).append("\": ");
    value(given);
    fields(more...);
  }
  void fields() {}
  void object(const auto&... names_and_values) {
    text += '{';
    fields(names_and_values...);
    text += '}';
  }
  static auto unless_empty(const auto& items) {
    return items.empty() ? std::nullopt : std::optional(items);
  }

  void value(const Word& word) {
    object("word", word.text, "start", word.start, "end", word.end, "probability", word.probability,
           "speaker", word.speaker, "heard", word.heard ? std::nullopt : std::optional(false));
  }
  void value(const Segment& segment) {
    const WindowScores& scores = segment.scores;
    object("id", segment.id, "seek", scores.seek, "start", segment.start, "end", segment.end,
           "text", segment.text, "tokens", segment.tokens, "temperature", scores.temperature,
           "avg_logprob", scores.avg_logprob, "compression_ratio", scores.compression_ratio,
           "no_speech_prob", scores.no_speech_prob, "language", scores.language, "model",
           unless_empty(scores.model), "words", segment.words, "speaker", segment.speaker, "lines",
           unless_empty(segment.lines));
  }
  void value(const DroppedRange& range) {
    object("start", range.start, "end", range.end, "reason", range.reason, "channel", range.channel,
           "option", unless_empty(range.option));
  }
  void value(const SpeakerTurn& turn) {
    object("start", turn.start, "end", turn.end, "speaker", turn.speaker);
  }
};

}  // namespace

std::string write_json(const Transcript& transcript) {
  const auto& [segments, summary] = transcript;
  JsonWriter json{"{"};
  json.fields("text", text_of(segments), "segments", segments, "language", summary.language);
  if (!summary.language) json.text += R"(, "language": null)";
  json.fields("duration", summary.duration, "warnings", summary.warnings, "dropped",
              summary.dropped, "language_probability", summary.language_probability, "turns",
              JsonWriter::unless_empty(summary.turns));
  return json.text + "}\n";
}

}  // namespace harken
