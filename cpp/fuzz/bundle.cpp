// The first byte picks one of a bundle's files, and the rest is its content.

#include <zlib.h>

#include <array>
#include <numeric>

#include "base/error.h"
#include "bundle/fingerprint.h"
#include "families/registry.h"
#include "families/whisper/bundle.h"
#include "families/whisper/drafters/weights.h"
#include "fuzz.h"

namespace harken {
namespace {

const testing::Scratch& bundle() {
  static const testing::Scratch folder;
  static const auto weights = folder.write("weights.bin", std::string(4096, 'w'));
  return folder;
}

void read_as_manifest(Input input) {
  std::filesystem::remove(bundle().path / "weights.json");
  bundle().write("manifest.json", input.rest());
  const Manifest manifest = read_manifest(bundle().path);
  if (const auto* whisper = std::any_cast<WhisperDescription>(&manifest.details)) {
    const Vocabulary& tokens = whisper->vocabulary;
    for (const int special : {tokens.start, tokens.previous, tokens.no_speech, tokens.translate}) {
      expect(!tokens.is_text(special) && !tokens.is_timestamp(special),
             "special tokens lie between");
    }
    expect(tokens.first_timestamp + kWindowFrames < tokens.size, "every timestamp has a token");
    const std::vector<int> counts = whisper->sample_plan.sample_after(kLeastFrames).counts;
    expect(
        counts.empty() || std::reduce(counts.begin(), counts.end()) == kWindowFrames - kLeastFrames,
        "a sample stands for all of the padding");
  }
  verify_bundle(bundle().path, [] {});
}

void read_as_index(Input input) {
  bundle().write("weights.json", input.rest());
  expect(read_fingerprint(bundle().path).whole.size() == 16, "a fingerprint has 16 digits");
}

void read_drafter(std::string_view file) {
  const Architecture shape{.width = 64, .vocabulary_size = 256};
  const DrafterWeights weights(bundle().write("drafter", file), "fingerprint", shape);
  std::array<float, DrafterWeights::kSize> embedding{};
  weights.embed(weights.output.columns - 1, embedding.data());
  for (int token = 0; token < shape.vocabulary_size; ++token) {
    const int found = weights.class_of(token);
    expect(found == DrafterWeights::unknown || weights.token_of(found) == token, "classes invert");
  }
}

// Reads the input as a drafter's header and the start of its tensors, and adds the valid checksum
// that a fuzzer would never guess.
void read_as_drafter_content(Input input) {
  constexpr size_t kPreamble = 16;
  constexpr size_t kLargestTensor = 768 * 512;
  std::string content = input.text();
  content.append(64 - (kPreamble + content.size()) % 64, ' ');
  const auto header_size = static_cast<uint32_t>(content.size());
  content.append(input.rest()).append(kLargestTensor, '\0');
  const auto checksum = static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()));
  const std::array<uint32_t, 3> words{kDrafterFormat, checksum, header_size};
  read_drafter("HKDR" + std::string(reinterpret_cast<const char*>(&words), sizeof words) + content);
}

}  // namespace
}  // namespace harken

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace harken;
  Input input(data, size);
  try {
    const int file = input.byte() % 4;
    if (file == 0) read_as_manifest(input);
    if (file == 1) read_as_index(input);
    if (file == 2) read_as_drafter_content(input);
    if (file == 3) read_drafter(input.rest());
  } catch (const Error& error) {
    expect(error.kind() == ErrorKind::model, "a bad file is the model's fault");
    expect(error.what()[0] == '/', "the message begins with a path");
  }
  return 0;
}
