#include "text/repetition.h"

#include <zlib.h>

#include <vector>

#include "base/error.h"

namespace harken {

double compression_ratio(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  if (compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()),
               text.size()) != Z_OK) {
    throw Error(ErrorKind::runtime, "out of memory");
  }
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

}  // namespace harken
