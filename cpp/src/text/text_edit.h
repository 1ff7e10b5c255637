#pragma once

#include <cstddef>
#include <string>

namespace harken {

// New text for a range of bytes.
struct TextEdit {
  size_t first;
  size_t end;
  std::string text;
};

}  // namespace harken
