#pragma once

#include <stdexcept>
#include <string>

namespace harken {

// What the caller can do about a failure: fix the audio, the model or an option, or nothing.
enum class ErrorKind { audio, model, option, cancelled, runtime };

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace harken
