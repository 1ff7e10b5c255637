#include "families/whisper/model.h"

#include <algorithm>
#include <tuple>

#include "families/whisper/cpu/backend.h"
#include "families/whisper/device/device_backend.h"
#include "families/whisper/recognizer.h"

namespace harken {
namespace {

std::unique_ptr<Backend> open_backend(const Bundle& given, const LoadSettings& settings,
                                      Profiler& profiler) {
  const auto& bundle = static_cast<const WhisperBundle&>(given);
  const Architecture& shape = bundle.architecture();
  const Device& device = settings.device;
  std::unique_ptr<Backend> backend;
  if (device.target.empty() || device.encoder_only) {
    backend = open_whisper_backend(bundle.folder(), shape, bundle.padding(), bundle.silence_file(),
                                   settings.threads, profiler);
  }
  if (device.target.empty()) return backend;
  open_programs(device, bundle.folder(), [&](const auto& folder, const nlohmann::json& json) {
    const device::Layout layout = device::read_layout(json, shape, bundle.padding());
    backend = device::make_backend(open_runner(device, folder, settings.threads), layout, shape,
                                   profiler, std::move(backend));
  });
  return backend;
}

// Those named FINGERPRINT.LANGUAGES.drafter, with the fewest languages first, and then the shipped
// one, which has no languages in its name.
std::vector<std::filesystem::path> drafters_in(const std::filesystem::path& folder,
                                               const std::string& fingerprint) {
  std::vector<std::filesystem::path> files;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::filesystem::path& file = entry->path();
    if (file.extension() == ".drafter" && file.stem().stem() == fingerprint) files.push_back(file);
  }
  std::ranges::sort(files, {}, [](const std::filesystem::path& file) {
    const size_t length = file.stem().extension().native().size();
    return std::tuple(length == 0, length, file);
  });
  return files;
}

}  // namespace

WhisperModel::WhisperModel(const std::filesystem::path& folder, Manifest manifest,
                           LoadSettings settings)
    : Model(std::make_unique<WhisperBundle>(folder, std::move(manifest)), std::move(settings),
            open_backend) {}

WhisperModel& WhisperModel::of(Model& model) {
  whisper_bundle(model.engine());
  return static_cast<WhisperModel&>(model);
}

std::unique_ptr<Recognizer> WhisperModel::open_recognizer(Options options) {
  return std::make_unique<WhisperRecognizer>(*this, std::move(options));
}

std::vector<std::filesystem::path> WhisperModel::own_drafters() {
  const auto in = [this](const std::filesystem::path& folder) {
    return folder.empty() ? std::vector<std::filesystem::path>()
                          : drafters_in(folder, bundle().fingerprint().whole);
  };
  std::vector<std::filesystem::path> files = in(settings_.trained_drafters);
  std::error_code failure;
  if (auto file = bundle().folder() / "trained.drafter"; std::filesystem::exists(file, failure)) {
    files.push_back(std::move(file));
  }
  std::ranges::move(in(settings_.shipped_drafters), std::back_inserter(files));
  return files;
}

const DrafterWeights& WhisperModel::drafter(const std::filesystem::path& file) {
  const std::string& checkpoint = bundle().fingerprint().whole;
  const std::scoped_lock lock(extras_mutex_);
  return drafters_.try_emplace(file, file, checkpoint, bundle().architecture()).first->second;
}

Engine& WhisperModel::draft_model(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = draft_models_[bundle];
  if (!model) model = settings_.open_other(bundle);
  return model->engine();
}

}  // namespace harken
