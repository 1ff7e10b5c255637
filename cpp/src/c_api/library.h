#pragma once

#include <filesystem>

namespace harken::c_api {

// The folder of libharken itself, or an empty path if the system does not say.
const std::filesystem::path& library_folder();

// Loads ONNX Runtime from `file`, or from beside libharken if `file` is null. Does nothing once it
// has succeeded.
void load_runtime(const char* file);

}  // namespace harken::c_api
