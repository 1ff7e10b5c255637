#pragma once

#include <filesystem>
#include <functional>

namespace harken {

// Reads every file, and compares its SHA-256 with the manifest's. `poll` is called for each
// megabyte, and may throw to cancel.
void verify_checksums(const std::filesystem::path& bundle, const std::function<void()>& poll);

// Checks only the hashes, of the "files" in the JSON file `list`. Their paths are relative to its
// folder.
void verify_listed_files(const std::filesystem::path& list, const std::function<void()>& poll);

}  // namespace harken
