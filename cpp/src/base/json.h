#pragma once

#include <nlohmann/json.hpp>

namespace harken {

// A parser callback for files whose numbers are all integers. The library would cast 1e99 to one,
// which is undefined, but it throws for null.
inline bool floats_as_null(int /*depth*/, nlohmann::json::parse_event_t /*event*/,
                           nlohmann::json& value) {
  if (value.is_number_float()) value = nullptr;
  return true;
}

}  // namespace harken
