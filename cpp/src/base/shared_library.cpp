#include "base/shared_library.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace harken {

#ifdef _WIN32

SharedLibrary::SharedLibrary(const std::filesystem::path& file)
    : handle_(LoadLibraryW(file.c_str())) {}

void* SharedLibrary::address_of(const char* name) const {
  if (handle_ == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::string SharedLibrary::last_error() { return "error " + std::to_string(GetLastError()); }

#else

SharedLibrary::SharedLibrary(const std::filesystem::path& file)
    : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {}

void* SharedLibrary::address_of(const char* name) const {
  return handle_ ? dlsym(handle_, name) : nullptr;
}

std::string SharedLibrary::last_error() {
  const char* reason = dlerror();
  return reason ? reason : "";
}

#endif

}  // namespace harken
