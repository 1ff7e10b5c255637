#include "families/registry.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "bundle/checksums.h"
#include "families/parakeet/model.h"
#include "families/whisper/model.h"
#include "kernels/kernels.h"

namespace harken {
namespace {

constexpr const char* kAuto = "auto";

using MemberPaths = std::map<std::string, std::string>;  // from the folder of auto

void read_members(const nlohmann::json& json, Manifest& manifest) {
  MemberPaths paths;
  for (const char* name : {kFirstModel, kSecondModel, kThirdModel})
    paths[name] = json.at("members").at(name);
  manifest.details = std::move(paths);
}

LoadSettings with_other_models(LoadSettings settings) {
  const LoadSettings on_cpu{settings.threads,
                            {},
                            settings.shipped_drafters,
                            settings.trained_drafters,
                            settings.shipped_languages};
  settings.open_other = [on_cpu](const auto& other) { return open_model(other, on_cpu); };
  return settings;
}

// A forked child leaks the model: destroying it would wait for threads that only the parent has.
std::shared_ptr<Model> shared(std::unique_ptr<Model> model) {
  return {model.release(), [](Model* own) {
            if (own->engine().is_in_own_process()) delete own;
          }};
}

}  // namespace

std::vector<Family>& families() {
  static std::vector<Family> registry{
      family_of<WhisperModel>("whisper", read_whisper),
      family_of<ParakeetModel>("parakeet", read_parakeet),
      {kAuto, read_members},  // its folder holds other bundles
  };
  return registry;
}

Manifest read_manifest(const std::filesystem::path& bundle) {
  return read_manifest(bundle, [&](const nlohmann::json& json, Manifest& manifest) {
    const auto family = std::ranges::find(families(), manifest.family, &Family::name);
    if (family == families().end()) {
      throw Error(ErrorKind::model,
                  display(bundle) + " is of a model family that needs a newer Harken");
    }
    family->read(json, manifest);
  });
}

std::shared_ptr<Model> open_model(const std::filesystem::path& bundle, LoadSettings settings) {
  kernels::best();  // throws now if HARKEN_KERNELS is invalid
  Manifest manifest = read_manifest(bundle);
  const Family& family = *std::ranges::find(families(), manifest.family, &Family::name);
  if (family.open)
    return shared(family.open(bundle, std::move(manifest), with_other_models(std::move(settings))));
  const auto paths = std::any_cast<MemberPaths>(manifest.details);
  return open_auto([=](const std::string& name) { return bundle / utf8_path(paths.at(name)); },
                   settings);
}

std::shared_ptr<Model> open_auto(const AutoModel::FindMember& find, const LoadSettings& settings) {
  const AutoModel::OpenMember open = [settings](const std::filesystem::path& member) {
    if (std::error_code failure; !is_directory(member, failure)) {
      throw Error(ErrorKind::model,
                  display(member) + " is missing; `harken compile auto` writes it");
    }
    if (read_manifest(member).family == kAuto) {
      throw Error(ErrorKind::model, display(member) + " must be a single model");
    }
    return open_model(member, settings);
  };
  // Core ML cannot run Parakeet.
  if (settings.device.target == "coreml" || settings.device.encoder_only)
    return open(find(kSecondModel));
  return shared(std::make_unique<AutoModel>(open(find(kFirstModel)), with_other_models(settings),
                                            find, open));
}

std::vector<std::filesystem::path> bundles_in(const std::filesystem::path& folder) {
  const Manifest manifest = read_manifest(folder);
  if (manifest.family != kAuto) return {folder};
  std::vector<std::filesystem::path> members;
  for (const auto& [name, path] : std::any_cast<const MemberPaths&>(manifest.details)) {
    const std::filesystem::path member = folder / utf8_path(path);
    if (std::error_code failure; is_directory(member, failure)) members.push_back(member);
  }
  return members;
}

void verify_bundle(const std::filesystem::path& bundle, const std::function<void()>& poll) {
  for (const std::filesystem::path& member : bundles_in(bundle)) {
    read_manifest(member);
    verify_checksums(member, poll);
  }
}

}  // namespace harken
