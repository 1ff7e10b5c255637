#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "transcript/json.h"

namespace harken {
namespace {

// nlohmann/json escapes the strings. It would write one time in a thousand with 17 digits.
struct JsonWriter {
  std::string text;
  bool is_indented;
  size_t depth = 1;

  // Before an item or a field. A word, a turn and a list of numbers each stay on one line.
  void separate(bool may_break) {
    const bool is_first = text.back() == '{' || text.back() == '[';
    if (!is_first) text += ',';
    if (is_indented && may_break) {
      break_line();
    } else if (!is_first) {
      text += ' ';
    }
  }
  void break_line() { text.append("\n").append(2 * depth, ' '); }
  void close(char bracket, bool may_break) {
    --depth;
    if (is_indented && may_break) break_line();
    text += bracket;
  }

  void value(const std::string& string) {
    text += nlohmann::json(string).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  void value(std::integral auto number) { text += std::to_string(number); }
  void value(std::nullptr_t) { text += "null"; }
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
    ++depth;
    for (const Item& item : items) {
      separate(std::is_class_v<Item>);
      value(item);
    }
    close(']', std::is_class_v<Item> && !items.empty());
  }

  // What was not asked for is left out.
  template <class Value, class... More>
  void fields(const char* name, const std::optional<Value>& given, const More&... more) {
    if (given) fields(name, *given);
    fields(more...);
  }
  void fields(const char* name, const auto& given, const auto&... more) {
    separate(true);
    text.append("\"").append(name).append("\": ");
    value(given);
    fields(more...);
  }
  void fields() {}
  void long_object(const auto&... names_and_values) {
    text += '{';
    ++depth;
    fields(names_and_values...);
    close('}', true);
  }
  void object(const auto&... names_and_values) {
    const bool was_indented = std::exchange(is_indented, false);
    long_object(names_and_values...);
    is_indented = was_indented;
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
    long_object("id", segment.id, "seek", scores.seek, "start", segment.start, "end", segment.end,
                "text", segment.text, "tokens", segment.tokens, "temperature", scores.temperature,
                "avg_logprob", scores.avg_logprob, "compression_ratio", scores.compression_ratio,
                "no_speech_prob", scores.no_speech_prob, "language", scores.language, "model",
                unless_empty(scores.model), "words", segment.words, "speaker", segment.speaker,
                "lines", unless_empty(segment.lines), "starts_paragraph", segment.starts_paragraph);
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

std::string write_json(const Transcript& transcript, bool is_indented) {
  const auto& [segments, summary] = transcript;
  JsonWriter json{"{", is_indented};
  json.fields("text", text_of(segments), "segments", segments, "language", summary.language);
  if (!summary.language) json.fields("language", nullptr);
  json.fields("duration", summary.duration, "warnings", summary.warnings, "dropped",
              summary.dropped, "language_probability", summary.language_probability, "turns",
              JsonWriter::unless_empty(summary.turns));
  json.close('}', true);
  return json.text + "\n";
}

}  // namespace harken
