#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "text/languages.h"
#include "transcript/json.h"
#include "transcript/retiming.h"

namespace harken {
namespace {

using Json = nlohmann::json;

// Python writes these for scores that are not finite, though JSON has no such numbers.
std::string with_nulls(std::string_view text) {
  bool is_quoted = false;
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (!is_quoted && (rest.starts_with("NaN") || rest.starts_with("Infinity"))) {
      if (plain.ends_with('-')) plain.pop_back();
      plain += "null";
      i += rest.front() == 'N' ? 2 : 7;
      continue;
    }
    is_quoted ^= rest.front() == '"';
    plain += rest.front();
    if (rest.front() == '\\' && rest.size() > 1) plain += text[++i];
  }
  return plain;
}

// A damaged field throws its path in the document, and what it must be.
struct Damage : std::runtime_error {
  using runtime_error::runtime_error;
};

class JsonReader {
 public:
  void read(const Json& json, Transcript& transcript) {
    auto& [segments, summary] = transcript;
    field(json, "language", summary.language);
    // openai-whisper keeps the name that it was given.
    if (summary.language) language_ = *summary.language = language_code(*summary.language);
    field(json, "segments", segments, true);
    for (const Segment& segment : segments)
      summary.duration = std::max(summary.duration, segment.end);
    field(json, "duration", summary.duration);
    field(json, "warnings", summary.warnings);
    field(json, "dropped", summary.dropped);
    field(json, "turns", summary.turns);
    field(json, "language_probability", summary.language_probability);
  }

 private:
  static void require(bool condition, const char* kind) {
    if (!condition) throw Damage(std::string(" must be ") + kind);
  }

  // A field that is missing or null keeps its value.
  void field(const Json& object, const char* name, auto& value, bool is_required = false) {
    static const Json kNull;
    require(object.is_object(), "an object");
    const auto found = object.find(name);
    const Json& json = found == object.end() ? kNull : *found;
    try {
      if (is_required || !json.is_null()) read(json, value);
    } catch (const Damage& damage) {
      throw Damage(std::string(".") + name + damage.what());
    }
  }

  void times(const Json& json, auto& item) {
    constexpr double kLatestSeconds = 1e9;
    item.start = item.end = -1;
    field(json, "start", item.start);
    field(json, "end", item.end);
    if (std::min(item.start, item.end) < 0 || std::max(item.start, item.end) >= kLatestSeconds) {
      throw Damage(".start and end must be seconds from 0");
    }
    item.end = std::max(item.start, item.end);
  }

  template <class Value>
    requires std::is_arithmetic_v<Value>
  void read(const Json& json, Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      require(json.is_boolean(), "true or false");
    } else if constexpr (std::is_integral_v<Value>) {
      // Spreadsheets and data frames write 1 as 1.0.
      const double number = json.is_number() ? json.get<double>() : NAN;
      require(number == std::trunc(number) &&
                  std::abs(number) < static_cast<double>(std::numeric_limits<Value>::max()),
              "a whole number");
    } else {
      require(json.is_number(), "a number");
    }
    value = json.get<Value>();
  }
  static void read(const Json& json, std::string& text) {
    require(json.is_string(), "text");
    text = json;
  }
  template <class Value>
  void read(const Json& json, std::optional<Value>& value) {
    read(json, value.emplace());
  }
  template <class Item>
  void read(const Json& json, std::vector<Item>& items) {
    require(json.is_array(), "a list");
    for (const Json& item : json) {
      try {
        read(item, items.emplace_back());
      } catch (const Damage& damage) {
        throw Damage(std::string("[") + std::to_string(items.size() - 1) + "]" + damage.what());
      }
    }
  }

  void read(const Json& json, Speaker& speaker) {
    read(json, speaker.name);
    speaker.number = speakers_.try_emplace(speaker.name, speakers_.size()).first->second;
  }
  void read(const Json& json, Word& word) {
    word.probability = NAN;
    times(json, word);
    field(json, "word", word.text, true);
    field(json, "probability", word.probability);
    field(json, "speaker", word.speaker);
    field(json, "heard", word.heard);
  }
  void read(const Json& json, Segment& segment) {
    segment.id = segments_++;
    WindowScores& scores = segment.scores = {0, 0, NAN, NAN, NAN, language_};
    times(json, segment);
    field(json, "id", segment.id);
    field(json, "seek", scores.seek);
    field(json, "text", segment.text, true);
    field(json, "tokens", segment.tokens);
    field(json, "temperature", scores.temperature);
    field(json, "avg_logprob", scores.avg_logprob);
    field(json, "compression_ratio", scores.compression_ratio);
    field(json, "no_speech_prob", scores.no_speech_prob);
    field(json, "language", scores.language);
    field(json, "model", scores.model);
    field(json, "speaker", segment.speaker);
    field(json, "words", segment.words);
    field(json, "lines", segment.lines);
    field(json, "starts_paragraph", segment.starts_paragraph);
    follow_edits(segment);
  }
  void read(const Json& json, DroppedRange& range) {
    times(json, range);
    field(json, "reason", range.reason, true);
    field(json, "channel", range.channel);
    field(json, "option", range.option);
  }
  void read(const Json& json, SpeakerTurn& turn) {
    times(json, turn);
    field(json, "speaker", turn.speaker, true);
  }

  std::string language_;
  int segments_ = 0;
  std::map<std::string, int> speakers_;
};

}  // namespace

Transcript read_json(std::string_view text, const std::string& name) {
  Transcript transcript;
  try {
    JsonReader().read(Json::parse(with_nulls(text)), transcript);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // after the library's own code for it
    throw Error(ErrorKind::option,
                name + " is not valid JSON:" + std::string(cause.substr(cause.find(' '), 200)));
  } catch (const Damage& damage) {
    const std::string cause = damage.what();
    throw Error(ErrorKind::option, name + " is not a transcript: " +
                                       (cause.front() == '.' ? cause.substr(1) : "it" + cause));
  }
  return transcript;
}

}  // namespace harken
