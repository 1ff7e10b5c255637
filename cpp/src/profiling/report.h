#pragma once

#include <string>

#include "base/profile.h"

namespace harken {

// JSON with the causes of its time and of its words' delays, and its operators if it has any. For
// those it first measures this machine's peaks. docs/profiling.md has the fields.
std::string profile_report(const Profile& profile);

}  // namespace harken
