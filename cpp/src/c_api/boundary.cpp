#include "c_api/boundary.h"

#include <algorithm>
#include <array>
#include <new>

#include "text/unicode.h"

struct HarkenError {
  HarkenErrorKind kind;
  std::string message;
};

namespace harken::c_api {
namespace {

// Allocates nothing: the message is short enough for std::string to hold inline.
HarkenError* no_memory() noexcept {
  static HarkenError error{HARKEN_ERROR_RUNTIME, "out of memory"};
  return &error;
}

HarkenError* describe_exception() {
  // In the order of ErrorKind.
  constexpr std::array kKinds{HARKEN_ERROR_AUDIO, HARKEN_ERROR_MODEL, HARKEN_ERROR_OPTION,
                              HARKEN_ERROR_CANCELLED, HARKEN_ERROR_RUNTIME};
  try {
    throw;
  } catch (const Error& error) {
    return new HarkenError{kKinds.at(static_cast<size_t>(error.kind())), valid_utf8(error.what())};
  } catch (const std::bad_alloc&) {
    return no_memory();
  } catch (const std::exception& error) {
    return new HarkenError{HARKEN_ERROR_RUNTIME, valid_utf8(error.what())};
  } catch (...) {
    return new HarkenError{HARKEN_ERROR_RUNTIME, "an unknown exception was thrown"};
  }
}

}  // namespace

HarkenError* current_error() noexcept {
  try {
    return describe_exception();
  } catch (...) {
    return no_memory();
  }
}

std::unique_ptr<char[]> copy_text(const std::string& text) {
  auto copy = std::make_unique<char[]>(text.size() + 1);
  std::ranges::copy(text, copy.get());
  return copy;
}

}  // namespace harken::c_api

HarkenErrorKind harken_error_kind(const HarkenError* error) {
  return error ? error->kind : HARKEN_OK;
}

const char* harken_error_message(const HarkenError* error) {
  return error ? error->message.c_str() : "";
}

void harken_error_free(HarkenError* error) {
  if (error != harken::c_api::no_memory()) delete error;
}

void harken_text_free(char* text) { delete[] text; }
