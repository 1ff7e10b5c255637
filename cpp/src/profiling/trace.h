#pragma once

#include <functional>
#include <string_view>

#include "base/profile.h"

namespace harken {

// Writes Chrome's trace event format piece by piece, since there may be millions of spans.
void write_trace(const Profile& profile, const std::function<void(std::string_view)>& write);

}  // namespace harken
