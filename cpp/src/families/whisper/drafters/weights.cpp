#include "families/whisper/drafters/weights.h"

#include <zlib.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "kernels/formats/grouped_int8.h"

namespace harken {
namespace {

using Json = nlohmann::json;

struct Preamble {
  std::array<char, 4> magic;
  uint32_t format;
  uint32_t checksum;     // of all that follows
  uint32_t header_size;  // JSON, padded so that the tensors are aligned
};

constexpr size_t kAlignment = 64;

class TensorReader {
 public:
  TensorReader(const Json& offsets, std::span<const std::byte> data)
      : offsets_(offsets), data_(data) {}

  template <class T>
  std::span<const T> read(const std::string& name, size_t count) const {
    const size_t offset = offsets_.at(name);
    if (offset % kAlignment != 0 || offset > data_.size() ||
        count * sizeof(T) > data_.size() - offset) {
      throw std::out_of_range(name + " lies outside the file");
    }
    return {reinterpret_cast<const T*>(data_.data() + offset), count};
  }

  kernels::Linear linear(const std::string& name, int depth, int columns, bool gelu = false) const {
    return {
        .format = &kernels::kGroupedInt8,
        .depth = depth,
        .columns = columns,
        .weights = read<std::byte>(name + ".packed", static_cast<size_t>(depth) * columns).data(),
        .scales = read<float>(name + ".scales", columns).data(),
        .bias = read<float>(name + ".bias", columns).data(),
        .activation = gelu ? kernels::Activation::gelu : kernels::Activation::none,
    };
  }

 private:
  const Json& offsets_;
  std::span<const std::byte> data_;
};

// Returns the header with the checksum added, and leaves the tensors in `bytes`.
Json read_header(const std::filesystem::path& path, std::span<const std::byte>& bytes) {
  Preamble preamble{};
  if (bytes.size() >= sizeof preamble) std::memcpy(&preamble, bytes.data(), sizeof preamble);
  if (preamble.magic != std::array{'H', 'K', 'D', 'R'}) {
    throw Error(ErrorKind::model, display(path) + " is not a drafter");
  }
  if (preamble.format > kDrafterFormat) {
    throw Error(ErrorKind::model, display(path) + " has drafter format " +
                                      std::to_string(preamble.format) +
                                      ", which needs a newer Harken");
  }
  bytes = bytes.subspan(sizeof preamble);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != preamble.checksum ||
      preamble.header_size > bytes.size() ||
      (sizeof preamble + preamble.header_size) % kAlignment != 0) {
    throw std::out_of_range("its checksum does not match");
  }
  const auto* text = reinterpret_cast<const char*>(bytes.data());
  bytes = bytes.subspan(preamble.header_size);
  Json header = Json::parse(text, text + preamble.header_size, floats_as_null);
  header["checksum"] = std::to_string(preamble.checksum);
  return header;
}

}  // namespace

DrafterWeights::DrafterWeights(const std::filesystem::path& path, const std::string& fingerprint,
                               const Architecture& architecture)
    : file_(path), classes_(architecture.vocabulary_size, unknown) {
  try {
    std::span<const std::byte> data = file_.bytes();
    const Json header = read_header(path, data);
    if (header.at("fingerprint") != fingerprint) {
      throw Error(ErrorKind::model, display(path) + " was trained for " +
                                        header.at("model").get<std::string>() +
                                        ", which is another checkpoint than this one");
    }
    languages = header.at("languages");
    listens = header.at("listens");
    checksum = header.at("checksum");
    classes = header.at("classes").get<uint16_t>();
    if (classes == 0 || classes % kernels::kPanelColumns != 0) {
      throw std::out_of_range("its classes do not fill whole panels");
    }

    const TensorReader tensors(header.at("tensors"), data);
    for (const int32_t token : tensors.read<int32_t>("tokens", classes - kSpecialClasses)) {
      classes_.at(token) = kSpecialClasses + static_cast<int>(tokens_.size());
      tokens_.push_back(token);
    }
    const int width = architecture.width;
    initial = tensors.linear("initial", width, kSize);
    input_gates = tensors.linear("input_gates", kSize, 3 * kSize);
    state_gates = tensors.linear("state_gates", kSize, 3 * kSize);
    mix = tensors.linear("mix", (listens ? 1 + kHeads : 1) * kSize, 2 * kSize, true);
    project = tensors.linear("project", 2 * kSize, kSize);
    output = tensors.linear("output", kSize, classes);
    if (!listens) return;
    audio_mean = tensors.read<float>("audio_mean", width);
    audio_scale = tensors.read<float>("audio_scale", width);
    feature_gain = tensors.read<float>("feature_norm.weight", kSize);
    feature_bias = tensors.read<float>("feature_norm.bias", kSize);
    audio = tensors.linear("audio", width, kSize);
    for (size_t i = 0; i < convolutions.size(); ++i) {
      convolutions[i] = tensors.linear("convolutions." + std::to_string(i), 3 * kSize, kSize, true);
    }
    keys = tensors.linear("keys", kSize, kHeads * kKeySize);
    query = tensors.linear("query", kSize, kHeads * (kKeySize + kAttentionFrames));
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::model, display(path) + " is damaged (" + error.what() + ")");
  }
}

void DrafterWeights::embed(int token_class, float* embedding) const {
  constexpr int kPanel = kernels::kPanelColumns;
  const auto* column = reinterpret_cast<const uint8_t*>(output.weights) +
                       token_class / kPanel * kPanel * kSize + token_class % kPanel * 4;
  for (int d = 0; d < kSize; ++d) {
    const int weight = column[d / 4 * 4 * kPanel + d % 4] - 128;
    embedding[d] = static_cast<float>(weight) * output.scales[token_class];
  }
}

}  // namespace harken
