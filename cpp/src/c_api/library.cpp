#include "c_api/library.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <atomic>

#include "backend/onnx/runtime.h"
#include "base/files.h"
#include "c_api/boundary.h"

namespace harken::c_api {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> runtime_loaded = false;

fs::path file_that_holds(const void* address) {
#ifdef _WIN32
  constexpr DWORD kLongestPath = 32768;
  constexpr DWORD kFlags =
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  HMODULE module = nullptr;
  if (!GetModuleHandleExW(kFlags, static_cast<LPCWSTR>(address), &module)) return {};
  std::wstring name(kLongestPath, L'\0');
  name.resize(GetModuleFileNameW(module, name.data(), kLongestPath));
  return name;
#else
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname ? info.dli_fname : "";
#endif
}

// ONNX Runtime's releases put their version in the file name, and some have no unversioned link.
bool is_runtime(const std::string& name) {
  return name == "onnxruntime.dll" || name.starts_with("libonnxruntime.so") ||
         (name.starts_with("libonnxruntime.") && name.ends_with(".dylib"));
}

fs::path find_runtime() {
  fs::path found;
  std::error_code failure;
  for (const fs::path& file : fs::directory_iterator(library_folder(), failure)) {
    if (!is_runtime(display(file.filename())) || !fs::is_regular_file(file, failure)) continue;
    if (!found.empty() && !fs::equivalent(found, file, failure)) {
      throw Error(ErrorKind::runtime, "both " + display(found) + " and " + display(file) +
                                          " may be ONNX Runtime; remove one, or name one to "
                                          "harken_load_runtime");
    }
    found = file;
  }
  if (found.empty()) {
    throw Error(ErrorKind::runtime, "ONNX Runtime's library is not in " +
                                        display(library_folder()) +
                                        "; put it there, or name it to harken_load_runtime");
  }
  return found;
}

}  // namespace

const fs::path& library_folder() {
  static const fs::path folder = [] {
    std::error_code failure;
    return fs::absolute(file_that_holds(&runtime_loaded), failure).parent_path();
  }();
  return folder;
}

void load_runtime(const char* file) {
  if (runtime_loaded) return;
  onnx::load_runtime(file ? utf8_path(file) : find_runtime());
  runtime_loaded = true;
}

}  // namespace harken::c_api

const char* harken_version() { return HARKEN_VERSION; }

HarkenError* harken_load_runtime(const char* library) {
  return harken::c_api::guarded([&] { harken::c_api::load_runtime(library); });
}
