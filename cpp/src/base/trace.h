#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/profiler.h"

namespace harken {

// Writes Chrome's trace event format piece by piece, since there may be millions of spans.
void write_trace(std::span<const Profile::Span> spans,
                 const std::function<void(std::string_view)>& write);

}  // namespace harken
