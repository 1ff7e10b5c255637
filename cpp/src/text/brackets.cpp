#include "text/brackets.h"

#include <algorithm>
#include <array>

namespace harken {
namespace {

constexpr std::array<std::string_view, 4> kOpening{"(", "[", "（", "［"};
constexpr std::array<std::string_view, 4> kClosing{")", "]", "）", "］"};

}  // namespace

size_t start_of_brackets(std::string_view text) {
  size_t start = std::string_view::npos;
  for (const std::string_view bracket : kOpening) start = std::min(start, text.find(bracket));
  return start;
}

size_t end_of_brackets(std::string_view text) {
  size_t end = 0;
  for (const std::string_view bracket : kClosing) {
    const size_t at = text.rfind(bracket);
    if (at != std::string_view::npos) end = std::max(end, at + bracket.size());
  }
  return end > 0 ? end : std::string_view::npos;
}

std::string without_brackets(std::string text) {
  for (const auto& brackets : {kOpening, kClosing}) {
    for (const std::string_view bracket : brackets) {
      for (size_t at = 0; (at = text.find(bracket, at)) != std::string::npos;) {
        text.erase(at, bracket.size());
      }
    }
  }
  return text;
}

}  // namespace harken
