#pragma once

#include "families/auto/model.h"

namespace harken {

// A test may add its own, before it opens any model.
std::vector<Family>& families();

// These work with a bundle of any of them.
Manifest read_manifest(const std::filesystem::path& bundle);
std::shared_ptr<Model> open_model(const std::filesystem::path& bundle, LoadSettings settings);
// The model auto, with members that are not in one folder.
std::shared_ptr<Model> open_auto(const AutoModel::FindMember& find, const LoadSettings& settings);
// The folder itself, or the members that a folder of auto holds.
std::vector<std::filesystem::path> bundles_in(const std::filesystem::path& folder);

// Checks the manifest, and then the checksums. `poll` may throw to cancel.
void verify_bundle(const std::filesystem::path& bundle, const std::function<void()>& poll);

}  // namespace harken
