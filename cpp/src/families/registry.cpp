#include "families/registry.h"

#include <algorithm>

#include "base/files.h"
#include "bundle/checksums.h"
#include "families/parakeet/model.h"
#include "families/whisper/model.h"
#include "kernels/kernels.h"

namespace harken {

std::vector<Family>& families() {
  static std::vector<Family> registry{
      family_of<WhisperModel>("whisper", read_whisper),
      family_of<ParakeetModel>("parakeet", read_parakeet),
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
  const LoadSettings on_cpu{
      settings.threads, {}, settings.shipped_drafters, settings.trained_drafters};
  settings.open_other = [on_cpu](const auto& other) { return open_model(other, on_cpu); };
  Manifest manifest = read_manifest(bundle);
  const Family& family = *std::ranges::find(families(), manifest.family, &Family::name);
  // A forked child leaks the model: destroying it would wait for threads that only the parent has.
  const auto destroy = [](Model* model) {
    if (model->engine().is_in_own_process()) delete model;
  };
  return {family.open(bundle, std::move(manifest), std::move(settings)).release(), destroy};
}

void verify_bundle(const std::filesystem::path& bundle, const std::function<void()>& poll) {
  read_manifest(bundle);
  verify_checksums(bundle, poll);
}

}  // namespace harken
