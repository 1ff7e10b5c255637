#pragma once

// The argument checks and error conversion that all functions of the C interface share.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "harken/harken.h"

namespace harken::c_api {

// Converts the exception being handled. Call it only in a catch block.
HarkenError* current_error() noexcept;

template <class Body>
HarkenError* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class T>
T* required(T* argument, const char* name) {
  if (argument == nullptr) throw Error(ErrorKind::option, std::string(name) + " must not be NULL");
  return argument;
}

// `make` returns a unique_ptr, whose object the caller then owns.
template <class T, class Make>
HarkenError* produce(T** result, Make make) noexcept {
  return guarded([&] {
    *required(result, "the place for the result") = nullptr;
    *result = make().release();
  });
}

// The caller frees the copy with `harken_text_free`.
std::unique_ptr<char[]> copy_text(const std::string& text);

}  // namespace harken::c_api
