#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "audio/log_mel.h"
#include "backend/backend.h"
#include "backend/device/device.h"
#include "backend/network.h"
#include "model/drafter_weights.h"
#include "model/fingerprint.h"
#include "model/manifest.h"
#include "model/scheduler.h"
#include "model/step_costs.h"
#include "profile/profiler.h"
#include "text/tokenizer.h"

namespace harken {

// The results of a step, for the rows that wanted them. Reused from step to step.
struct StepResults {
  std::vector<float> logits;
  std::vector<float> hidden;
};

// A loaded bundle. Its weights are constant, so threads share it; each call owns its own state.
class Model {
 public:
  using BackendAdapter = std::function<std::unique_ptr<Backend>(std::unique_ptr<Backend>)>;

  // `adapt` may put another back end in front of the device's. Draft models and the small
  // networks stay on the CPU.
  static std::shared_ptr<Model> open(const std::filesystem::path& bundle, int threads,
                                     const BackendAdapter& adapt = {}, const Device& device = {});

  const Manifest& manifest() const { return manifest_; }
  const Architecture& architecture() const { return manifest_.architecture; }
  const Vocabulary& vocabulary() const { return manifest_.vocabulary; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const LogMel& log_mel() const { return log_mel_; }
  Backend& backend() { return *backend_; }
  Scheduler& scheduler() { return scheduler_; }
  Profiler& profiler() { return profiler_; }
  Experience& experience() { return experience_; }
  const Fingerprint& fingerprint();
  Network& voice_activity() { return *voice_activity_; }
  // The bundle's own if `file` is empty.
  Network& speaker_network(const std::filesystem::path& file);

  // The folder has a file FINGERPRINT.drafter for each checkpoint that comes with one.
  void set_drafter_folder(std::filesystem::path folder) { drafter_folder_ = std::move(folder); }
  // The files of the bundle's drafter and the folder's, as far as they exist.
  std::vector<std::filesystem::path> own_drafters();
  // Each of these is opened once, and lives as long as the model.
  const DrafterWeights& drafter(const std::filesystem::path& file);
  Model& assistant(const std::filesystem::path& bundle);

  // Throws in a forked child, which has none of the model's threads.
  void check_process() const;

  // The encoder frames to compute for this much audio.
  int live_frames(size_t samples, bool silence_cache) const;
  MelWindow features(std::span<const float> samples, int frames) const;
  // Up to 30 s of 16 kHz audio.
  std::shared_ptr<const EncodedAudio> encode(std::span<const float> samples, bool silence_cache,
                                             Call& call, const EncodeOptions& options = {});
  // The same from `LogMel::extend`'s energies of that many samples.
  std::shared_ptr<const EncodedAudio> encode(std::span<const float> energies, size_t samples,
                                             bool silence_cache, Call& call,
                                             const EncodeOptions& options);
  // Takes any number of rows and slots, in as few back-end steps as that allows.
  void step(std::span<const StepRow> rows, StepResults& results, Call& call);

 private:
  Model(const std::filesystem::path& bundle, int threads, const BackendAdapter& adapt,
        const Device& device);
  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             Call& call);

  std::filesystem::path bundle_;
  int threads_;
  int64_t process_;
  Manifest manifest_;
  Tokenizer tokenizer_;
  LogMel log_mel_;
  Profiler profiler_;
  Experience experience_;
  std::once_flag fingerprint_read_;
  Fingerprint fingerprint_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Network> voice_activity_;
  std::filesystem::path drafter_folder_;
  std::mutex extras_mutex_;
  std::map<std::filesystem::path, DrafterWeights> drafters_;
  std::map<std::filesystem::path, std::shared_ptr<Model>> assistants_;
  std::map<std::filesystem::path, std::unique_ptr<Network>> speaker_networks_;
  Scheduler scheduler_;
};

}  // namespace harken
