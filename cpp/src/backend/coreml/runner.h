#pragma once

// Runs a folder's ML Programs through Core ML.

#include <filesystem>
#include <memory>

#include "backend/device/runner.h"

namespace harken::coreml {

// Throws the remedy unless this build and this system can.
void check_available();

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& folder);

}  // namespace harken::coreml
