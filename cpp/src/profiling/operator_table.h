#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "base/profile.h"
#include "profiling/peaks.h"

namespace harken {

// The operators by kind and by layer, each beside the least time that the peaks allow.
// docs/profiling.md has the fields.
nlohmann::ordered_json operator_table(std::span<const Profile::Operator> operators,
                                      const Peaks& peaks);

}  // namespace harken
