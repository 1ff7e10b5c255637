#include "options/option_value.h"

namespace harken {

nlohmann::json parse_option_object(std::string_view json) {
  using Json = nlohmann::json;
  constexpr size_t kMaxBytes = 4 << 20;  // room for 10,000 hotwords, escaped
  if (json.size() > kMaxBytes) throw Error(ErrorKind::option, "the options exceed 4 MiB");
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

}  // namespace harken
