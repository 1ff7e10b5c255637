#pragma once

#include <filesystem>
#include <memory>

#include "backend/network.h"

namespace harken {

std::unique_ptr<Network> open_network(const std::filesystem::path& file, int threads);

}  // namespace harken
