#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.h"

namespace harken {

// Refuses what is not a JSON object of a sensible size.
nlohmann::json parse_option_object(std::string_view json);

// One option's value, which converts itself or says what was expected.
struct OptionValue {
  const std::string& name;
  const nlohmann::json& json;

  [[noreturn]] void refuse(const std::string& expected) const {
    throw Error(ErrorKind::option,
                name + " must be " + expected + ", not " + json.dump(-1, ' ', true).substr(0, 80));
  }

  bool flag() const {
    if (!json.is_boolean()) refuse("true or false");
    return json;
  }

  std::string text() const {
    if (!json.is_string() && !json.is_null()) refuse("text");
    return json.is_null() ? "" : json.get<std::string>();
  }

  template <class T>
  T number(T low, T high) const {
    constexpr bool kWhole = std::is_integral_v<T>;
    if (!(kWhole ? json.is_number_integer() : json.is_number()) || json < low || json > high) {
      std::ostringstream expected;
      expected << (kWhole ? "a whole number" : "a number") << " from " << low << " to " << high;
      refuse(expected.str());
    }
    return json.get<T>();
  }

  // A single value counts as a list of one, and null as an empty one.
  template <class Read>
  auto list(Read read) const {
    std::vector<decltype(read(*this))> values;
    if (json.is_object()) refuse("a list");
    for (const nlohmann::json& item : json) values.push_back(read(OptionValue{name, item}));
    return values;
  }
};

}  // namespace harken
