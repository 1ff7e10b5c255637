// Bundles that a bad download or a bad disk has damaged, or that a newer Harken has written.

#include <nlohmann/json.hpp>

#include "base/sha256.h"
#include "c_api_support.h"

namespace harken::testing {
namespace {

using Json = nlohmann::json;

struct Bundle : Scratch {
  Bundle() { link_files_of(fixture("tiny-int8")); }

  template <class Edit>
  void edit_manifest(Edit edit) const {
    Json manifest = Json::parse(read_file(fixture("tiny-int8") / "manifest.json"));
    edit(manifest);
    write("manifest.json", manifest.dump());
  }

  void flip_a_bit(const std::string& name) const {
    std::string bytes = read_file(path / name);
    bytes[bytes.size() / 2] ^= 1;
    write(name, bytes);
  }

  void check_refused(const std::string& words) const {
    check_fails(HARKEN_ERROR_MODEL, words, [&] { load(path, true); });
  }
};

TEST_CASE("SHA-256 gives the standard's examples, in pieces of any size") {
  const auto hash = [](std::string_view text, size_t piece) {
    Sha256 fastest;
    Sha256 portable(true);
    for (size_t at = 0; at < text.size(); at += piece) {
      fastest.add(text.substr(at, piece));
      portable.add(text.substr(at, piece));
    }
    std::string digits = fastest.finish();
    CHECK(portable.finish() == digits);
    return digits;
  };
  CHECK(hash("", 1) == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(hash("abc", 2) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(hash("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 56) ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  for (const size_t piece : {7, 64, 1000}) {
    CHECK(hash(std::string(1'000'000, 'a'), piece) ==
          "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
  }
}

TEST_CASE("a damaged, truncated or newer bundle is refused, and the error names the fault") {
  const Bundle bundle;
  SUBCASE("one bit") {
    bundle.flip_a_bit("silence.bin");
    bundle.check_refused("silence.bin is damaged");
    CHECK_NOTHROW(load(bundle.path, false));
  }
  SUBCASE("one bit in a draft model") {
    bundle.flip_a_bit("decoder.onnx");
    const Model model = load(fixture("tiny-int8"), true);
    Options options;
    options.set("drafter", utf8(bundle.path));
    check_fails(HARKEN_ERROR_MODEL, "decoder.onnx is damaged",
                [&] { transcribe(model, {}, options); });
    check_fails(HARKEN_ERROR_MODEL, "decoder.onnx is damaged",
                [&] { Stream(model, kRate, 1, options); });
  }
  SUBCASE("cut") {
    bundle.write("weights.bin", "version https://git-lfs");
    bundle.check_refused("weights.bin has 23 bytes");
  }
  SUBCASE("missing") {
    std::filesystem::remove(bundle.path / "vad.onnx");
    bundle.check_refused("vad.onnx is missing");
  }
  SUBCASE("a cut manifest") {
    bundle.write("manifest.json", read_file(bundle.path / "manifest.json").substr(0, 999));
    bundle.check_refused("manifest.json is damaged");
  }
  SUBCASE("no checksum") {
    bundle.edit_manifest([](Json& manifest) { manifest["files"].erase("weights.bin"); });
    bundle.check_refused("no checksum for weights.bin");
  }
  SUBCASE("newer") {
    bundle.edit_manifest([](Json& manifest) { manifest = {{"format", 999}}; });
    bundle.check_refused("format 999, which needs a newer Harken");
  }
}

// No checksum covers the manifest itself. The silence cache is off, since the check of its size
// would catch the mismatch first.
TEST_CASE("a manifest that does not fit the graphs gives an error or the right text") {
  const Bundle bundle;
  const std::vector<float> samples = clip("thanks");
  for (const std::string name :
       {"mel_bands", "heads", "encoder_layers", "decoder_layers", "vocabulary_size"}) {
    for (const int change : {-1, 1}) {
      CAPTURE(name);
      CAPTURE(change);
      bundle.edit_manifest([&](Json& manifest) {
        manifest["architecture"][name] = manifest["architecture"][name].get<int>() + change;
        manifest["architecture"]["alignment_heads"] = Json::parse("[[0, 0]]");
        manifest["silence_cache"]["enabled"] = false;
      });
      try {
        const std::string text = transcribe(load(bundle.path, false), samples)->text;
        CHECK(text == " Thank you.");
      } catch (const Error& error) {
        CHECK(error.kind() == HARKEN_ERROR_MODEL);
      }
    }
  }
}

}  // namespace
}  // namespace harken::testing
