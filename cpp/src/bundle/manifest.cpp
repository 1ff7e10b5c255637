#include "bundle/manifest.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"

namespace harken {
namespace {

using Json = nlohmann::json;

constexpr const char* kRemedy = "; run `harken compile` on the model again";

void check_sizes(const std::filesystem::path& bundle, const Json& files) {
  for (const auto& [name, entry] : files.items()) {
    const std::filesystem::path file = bundle / utf8_path(name);
    std::error_code failure;
    const uintmax_t size = std::filesystem::file_size(file, failure);
    if (failure) throw Error(ErrorKind::model, display(file) + " is missing" + kRemedy);
    if (entry.at("size") != size) {
      throw Error(ErrorKind::model, display(file) + " has " + std::to_string(size) +
                                        " bytes instead of " + entry.at("size").dump() + kRemedy);
    }
  }
}

}  // namespace

int bounded(const Json& value, int low, int high, const std::string& name) {
  if (!value.is_number_integer() || value < low || value > high) {
    throw std::out_of_range(name + " must lie between " + std::to_string(low) + " and " +
                            std::to_string(high));
  }
  return value;
}

int field(const Json& object, const char* name, int low, int high) {
  return bounded(object.at(name), low, high, name);
}

Manifest read_manifest(const std::filesystem::path& bundle, const ReadFamily& read_family) {
  const std::filesystem::path path = bundle / "manifest.json";
  try {
    const MappedFile file(path);
    const auto* text = reinterpret_cast<const char*>(file.bytes().data());
    const Json json = Json::parse(text, text + file.bytes().size());
    if (const int format = field(json, "format", 1, INT32_MAX); format > kBundleFormat) {
      throw Error(ErrorKind::model, display(bundle) + " has bundle format " +
                                        std::to_string(format) + ", which needs a newer Harken");
    }
    Manifest manifest;
    manifest.name = json.at("name");
    manifest.family = json.value("family", "whisper");
    manifest.precision = json.at("precision");
    read_family(json, manifest);
    check_sizes(bundle, json.at("files"));
    return manifest;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::model, display(path) + " is damaged (" + error.what() + ")" + kRemedy);
  }
}

}  // namespace harken
