#include "bundle/checksums.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/sha256.h"

namespace harken {
namespace {

using Json = nlohmann::json;

constexpr size_t kPiece = 1 << 20;

[[noreturn]] void refuse(const std::filesystem::path& file, const std::string& fault) {
  throw Error(ErrorKind::model,
              display(file) + " " + fault +
                  "; copy the bundle again, or run `harken compile` on the model");
}

// Read, not mapped, so that a failing disk gives an error and not a signal.
std::string hash_file(const std::filesystem::path& path, const std::function<void()>& poll) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> piece(kPiece);
  Sha256 hash;
  while (file) {
    poll();
    file.read(piece.data(), std::ssize(piece));
    hash.add({piece.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) refuse(path, "cannot be read");
  return hash.finish();
}

Json read_list(const std::filesystem::path& list) {
  Json json = Json::parse(std::ifstream(list, std::ios::binary), nullptr, false);
  if (!json.contains("files")) refuse(list, "is missing or damaged");
  return std::move(json["files"]);
}

}  // namespace

void verify_checksums(const std::filesystem::path& bundle, const std::function<void()>& poll) {
  const std::filesystem::path manifest = bundle / "manifest.json";
  const Json files = read_list(manifest);
  for (const char* name : {"weights.bin", "weights.json", "encoder.onnx", "decoder.onnx",
                           "silence.bin", "tokenizer.bin", "vad.onnx", "speaker.onnx"}) {
    if (std::error_code failure; !files.contains(name) && exists(bundle / name, failure)) {
      refuse(manifest, std::string("has no checksum for ") + name);
    }
  }
  verify_listed_files(manifest, poll);
}

void verify_listed_files(const std::filesystem::path& list, const std::function<void()>& poll) {
  const Json files = read_list(list);
  for (const auto& [name, entry] : files.items()) {
    const std::filesystem::path file = list.parent_path() / utf8_path(name);
    if (!entry.contains("sha256")) refuse(list, "has no checksum for " + name);
    if (entry.at("sha256") != hash_file(file, poll)) {
      refuse(file, "is damaged: its SHA-256 is not the manifest's");
    }
  }
}

}  // namespace harken
