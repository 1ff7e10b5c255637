#pragma once

#include <doctest/doctest.h>

#include "fixtures.h"
#include "harken/harken.hpp"

namespace harken::testing {

constexpr int kRate = 16000;

inline std::string utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline Model load(const std::filesystem::path& bundle, bool verify) {
  load_runtime(utf8(fixture("onnxruntime")));
  Options options;
  options.set("threads", 2).set("verify", verify).set("drafter_folder", utf8(fixture("drafters")));
  return Model(utf8(bundle), options);
}

inline Model tiny() { return load(fixture("tiny-int8"), false); }

inline Transcript transcribe(const Model& model, const std::vector<float>& samples,
                             const Options& options = {}) {
  return model.transcribe(samples.data(), samples.size(), kRate, 1, options);
}

template <class Call>
void check_fails(HarkenErrorKind kind, const std::string& words, Call call) {
  CAPTURE(words);
  try {
    call();
    FAIL_CHECK("it did not fail");
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK(error.kind() == kind);
    CHECK_MESSAGE(message.find(words) != std::string::npos, message);
  }
}

}  // namespace harken::testing
