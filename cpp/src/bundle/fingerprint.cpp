#include "bundle/fingerprint.h"

#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"

namespace harken {
namespace {

// 64-bit FNV-1a, over 32-bit words.
struct Hash {
  uint64_t value = 0xCBF29CE484222325;

  void add(const std::vector<uint32_t>& words) {
    for (const uint32_t word : words) value = (value ^ word) * 0x100000001B3;
  }

  std::string text() const {
    std::ostringstream digits;
    digits << std::hex << std::setfill('0') << std::setw(16) << value;
    return digits.str();
  }
};

}  // namespace

Fingerprint read_fingerprint(const std::filesystem::path& bundle) {
  Hash encoder;
  Hash whole;
  try {
    const auto index =
        nlohmann::json::parse(std::ifstream(bundle / "weights.json"), floats_as_null);
    std::ifstream weights(bundle / "weights.bin", std::ios::binary);
    weights.exceptions(std::ios::failbit);
    std::vector<uint32_t> words;
    for (const auto& [name, tensor] : index.items()) {
      if (!name.ends_with(".bias") && !name.ends_with("layer_norm.weight")) continue;
      words.resize(tensor.at("shape").at(0).get<uint16_t>());
      weights.seekg(tensor.at("offset").get<int64_t>());
      weights.read(reinterpret_cast<char*>(words.data()), std::ssize(words) * 4);
      whole.add(words);
      if (name.starts_with("encoder.")) encoder.add(words);
    }
  } catch (const std::exception& error) {
    throw Error(ErrorKind::model, display(bundle / "weights.json") + " is damaged (" +
                                      error.what() + "); run `harken compile` on the model again");
  }
  return {encoder.text(), whole.text()};
}

}  // namespace harken
