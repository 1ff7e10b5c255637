#pragma once

#include <filesystem>
#include <string>

namespace harken {

// A library that is opened at run time, and stays loaded for the life of the process.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::filesystem::path& file);

  // Null if the library lacks the function, or could not be opened.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }
  // Why opening the library, or the last `find`, failed on this thread.
  static std::string last_error();

 private:
  void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace harken
