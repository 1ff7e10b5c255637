#pragma once

// The types of the table's options. Each has a `Value`, which is the type of its field in Options.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace harken::option {

struct Flag {
  using Value = bool;
};

// Null stands for the empty text.
struct Text {
  using Value = std::string;
  const char* kind = "text";
};

template <class T>
struct Range {
  using Value = T;
  const char* kind;
  T low;
  T high;
};

struct Choice {
  using Value = std::string;
  std::vector<std::string> names;
};

template <class Type>
struct Optional {
  using Value = std::optional<typename Type::Value>;
  Type type;
};

// A single value counts as a list of one, and null as an empty one.
template <class Type>
struct List {
  using Value = std::vector<typename Type::Value>;
  Type item;
  size_t fewest;
  size_t most;
};

// One text may list several. Each is trimmed, and none is empty.
struct Terms {
  using Value = std::vector<std::string>;
};

struct Replacements {
  using Value = std::map<std::string, std::string>;
};

struct Speakers {
  struct Value {
    enum By { none, voices, channels };
    By by = none;
    int fewest = 1;
    int most = 20;

    bool operator==(const Value&) const = default;
  };
};

struct KnownSpeaker {
  std::string name;
  std::vector<float> samples;  // at 16 kHz
  std::string saved_voice;     // its JSON, in place of samples

  bool operator==(const KnownSpeaker&) const = default;
};

// The JSON lists only the names. A language binding then adds each one's audio or voice.
struct KnownSpeakers {
  using Value = std::vector<KnownSpeaker>;
};

constexpr Flag flag() { return {}; }
constexpr Text text() { return {}; }
// The name of a file or a model. On the command line, "none" means null.
constexpr Text name() { return {"name"}; }
Choice choice(auto... names) { return {{names...}}; }
constexpr Range<double> number(double low, double high) { return {"number", low, high}; }
constexpr Range<double> seconds(double low, double high) { return {"seconds", low, high}; }
constexpr Terms terms() { return {}; }
constexpr Replacements replacements() { return {}; }
constexpr Speakers speakers() { return {}; }
constexpr KnownSpeakers known_speakers() { return {}; }

template <class T>
constexpr Range<T> integer(T low, T high) {
  return {"integer", low, high};
}

template <class Type>
Optional<Type> or_none(Type type) {
  return {std::move(type)};
}

template <class Type>
constexpr List<Type> list(Type item, size_t fewest = 0, size_t most = SIZE_MAX) {
  return {item, fewest, most};
}

}  // namespace harken::option
