#include "text/chinese_script.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "base/error.h"
#include "base/shared_library.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace harken {
namespace {

TextConverter system_converter(const std::string& configuration) {
  for (const char* name : {"libopencc.so.1.1", "libopencc.so", "libopencc.dylib", "opencc.dll"}) {
    const SharedLibrary library(name);
    const auto open = library.find<void*(const char*)>("opencc_open");
    const auto close = library.find<int(void*)>("opencc_close");
    const auto convert = library.find<char*(void*, const char*, size_t)>("opencc_convert_utf8");
    const auto release = library.find<void(char*)>("opencc_convert_utf8_free");
    if (!open || !close || !convert || !release) continue;
    void* handle = open((configuration + ".json").c_str());
    if (reinterpret_cast<intptr_t>(handle) == -1) continue;
    return [=, owner = std::shared_ptr<void>(handle, close)](const std::string& text) {
      const std::unique_ptr<char, decltype(release)> converted(
          convert(owner.get(), text.data(), text.size()), release);
      if (!converted) throw Error(ErrorKind::runtime, "OpenCC could not convert the text");
      return std::string(converted.get());
    };
  }
  return {};
}

std::atomic<ConverterFactory> converter_factory = system_converter;

}  // namespace

std::string script_conversion(std::string_view locale) {
  const std::string code = language_code(locale);
  if (code != "zh" && code != "yue") return {};
  std::string subtags = lower_case(trimmed(locale)) + "-";
  std::ranges::replace_if(subtags, [](char c) { return c == '_' || c == '.'; }, '-');
  const auto has = [&](const std::string& subtag) {
    return subtags.find("-" + subtag + "-") != std::string::npos;
  };
  if (has("hans")) return "t2s";
  if (has("tw")) return "s2tw";
  if (has("hk") || has("mo")) return "s2hk";
  if (has("hant")) return "s2t";
  return has("cn") || has("sg") || has("my") ? "t2s" : "";
}

void set_converter_factory(ConverterFactory factory) { converter_factory = factory; }

TextConverter open_converter(const std::string& configuration) {
  return converter_factory.load()(configuration);
}

}  // namespace harken
