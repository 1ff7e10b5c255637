#pragma once

// Runs a folder's ML Programs through Core ML.

#include <filesystem>
#include <memory>

#include "backend/coreml/units.h"
#include "backend/runner.h"

namespace harken::coreml {

// Throws an error that says what to install, unless this build and this system can run Core ML.
void check_available();

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& folder, Units units);

}  // namespace harken::coreml
