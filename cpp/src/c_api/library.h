#pragma once

#include <filesystem>

namespace harken::c_api {

// The folder of libharken itself, or nothing if the system does not say.
const std::filesystem::path& library_folder();

// From beside libharken if `file` is null. Does nothing once it has succeeded.
void load_runtime(const char* file);

}  // namespace harken::c_api
