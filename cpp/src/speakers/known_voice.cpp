#include "speakers/known_voice.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace harken {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;
constexpr size_t kMostBytes = 1 << 20;

[[noreturn]] void refuse(const std::string& fault) {
  throw Error(ErrorKind::option, "this is not a voice that Harken saved: " + fault);
}

std::vector<float> read_embedding(const Json& values) {
  std::vector<float> embedding;
  double squares = 0;
  for (const Json& item : values) {
    const auto value = item.get<double>();
    squares += value * value;
    if (std::abs(value) <= 1) embedding.push_back(static_cast<float>(value));
  }
  if (std::abs(squares - 1) > 0.01) refuse("an embedding is not of unit length");
  return embedding;
}

// Five decimals move no cosine that matters, and are quicker to read than a float's own.
Json write_embedding(const std::vector<float>& embedding) {
  Json values = Json::array();
  for (const double value : embedding) values.push_back(std::round(value * 1e5) / 1e5);
  return values;
}

}  // namespace

std::string write_voice(const KnownVoice& voice) {
  return Json{{"harken_voice", kFormat},
              {"model", voice.model},
              {"embedding", write_embedding(voice.embedding)},
              {"by_telephone", write_embedding(voice.by_telephone)}}
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

KnownVoice read_voice(std::string_view json) {
  if (json.size() > kMostBytes) refuse("it is larger than 1 MiB");
  try {
    const Json saved = Json::parse(json);
    if (saved.at("harken_voice") != kFormat) {
      throw Error(ErrorKind::option, "the voice is in a newer format; upgrade Harken");
    }
    return {.model = saved.at("model").get<std::string>(),
            .embedding = read_embedding(saved.at("embedding")),
            .by_telephone = read_embedding(saved.at("by_telephone"))};
  } catch (const Json::exception&) {
    refuse("it is not JSON with a voice's fields");
  }
}

}  // namespace harken
