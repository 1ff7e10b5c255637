#pragma once

#include <string_view>

namespace harken {

// Bytes over compressed bytes, as Whisper measures repetition.
double compression_ratio(std::string_view text);

}  // namespace harken
