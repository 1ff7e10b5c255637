#include "model/model.h"

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

#include <algorithm>

#include "backend/onnx/onnx_backend.h"
#include "backend/onnx/onnx_network.h"
#include "error.h"

namespace harken {
namespace {

constexpr int kSamplesPerFrame = 2 * LogMel::kHop;
// The padding right after speech differs most from the cached mean, so it is encoded afresh.
constexpr int kLivePadding = 50;
constexpr int kMinLiveFrames = 150;

int mel_frames_for(int frames) { return 2 * std::min(frames + 1, kWindowFrames); }

class ProfiledNetwork final : public Network {
 public:
  ProfiledNetwork(std::unique_ptr<Network> network, Profiler& profiler, const char* stage)
      : network_(std::move(network)), profiler_(profiler), stage_(stage) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) override {
    const Stage stage(profiler_, stage_);
    return network_->run(inputs);
  }
  std::vector<int64_t> input_shape(size_t index) const override {
    return network_->input_shape(index);
  }
  std::string metadata(const std::string& key) const override { return network_->metadata(key); }

 private:
  std::unique_ptr<Network> network_;
  Profiler& profiler_;
  const char* stage_;
};

}  // namespace

std::shared_ptr<Model> Model::open(const std::filesystem::path& bundle, int threads,
                                   const BackendAdapter& adapt, const Device& device) {
  kernels::best();  // so that a wrong choice of kernels shows now
  // A forked child must not wait for threads that only its parent has.
  const auto destroy = [](Model* model) {
    if (model->process_ == getpid()) delete model;
  };
  return {new Model(bundle, threads, adapt, device), destroy};
}

Model::Model(const std::filesystem::path& bundle, int threads, const BackendAdapter& adapt,
             const Device& device)
    : bundle_(bundle),
      threads_(threads),
      process_(getpid()),
      manifest_(read_manifest(bundle)),
      tokenizer_(bundle / "tokenizer.bin"),
      log_mel_(architecture().mel_bands),
      voice_activity_(std::make_unique<ProfiledNetwork>(open_network(bundle / "vad.onnx", threads),
                                                        profiler_, "voice_activity")) {
  backend_ = open_backend(device, bundle, architecture(), threads, profiler_, [&] {
    return open_onnx_backend(bundle, architecture(),
                             manifest_.silence_cache ? bundle / "silence.bin" : "", threads,
                             profiler_);
  });
  if (adapt) backend_ = adapt(std::move(backend_));
}

Network& Model::speaker_network(const std::filesystem::path& file) {
  const std::scoped_lock lock(extras_mutex_);
  std::unique_ptr<Network>& network = speaker_networks_[file];
  if (!network) {
    network = std::make_unique<ProfiledNetwork>(
        open_network(file.empty() ? bundle_ / "speaker.onnx" : file, threads_), profiler_,
        "speakers");
  }
  return *network;
}

const Fingerprint& Model::fingerprint() {
  std::call_once(fingerprint_read_, [this] { fingerprint_ = read_fingerprint(bundle_); });
  return fingerprint_;
}

std::vector<std::filesystem::path> Model::own_drafters() {
  std::vector<std::filesystem::path> files{bundle_ / "trained.drafter"};
  if (!drafter_folder_.empty())
    files.push_back(drafter_folder_ / (fingerprint().whole + ".drafter"));
  std::erase_if(files, [](const std::filesystem::path& file) {
    std::error_code failure;
    return !std::filesystem::exists(file, failure);
  });
  return files;
}

const DrafterWeights& Model::drafter(const std::filesystem::path& file) {
  const std::string& checkpoint = fingerprint().whole;
  const std::scoped_lock lock(extras_mutex_);
  return drafters_.try_emplace(file, file, checkpoint, architecture()).first->second;
}

Model& Model::assistant(const std::filesystem::path& bundle) {
  const std::scoped_lock lock(extras_mutex_);
  std::shared_ptr<Model>& model = assistants_[bundle];
  if (!model) model = open(bundle, threads_);
  return *model;
}

void Model::check_process() const {
  if (process_ == getpid()) return;
  throw Error(ErrorKind::runtime,
              "this model was loaded before the process forked; load it again in the child");
}

int Model::live_frames(size_t samples, bool silence_cache) const {
  const int audible = static_cast<int>((samples + kSamplesPerFrame - 1) / kSamplesPerFrame);
  const int wanted = std::clamp(audible + kLivePadding, kMinLiveFrames, kWindowFrames);
  return *std::ranges::lower_bound(backend_->capabilities().encoder_lengths,
                                   silence_cache ? wanted : kWindowFrames);
}

MelWindow Model::features(std::span<const float> samples, int frames) const {
  return {frames, mel_frames_for(frames), log_mel_.features(samples, mel_frames_for(frames))};
}

std::shared_ptr<const EncodedAudio> Model::encode(std::span<const float> samples,
                                                  bool silence_cache, Call& call,
                                                  const EncodeOptions& options) {
  call.checkpoint();
  const MelWindow mel = [&] {
    const Stage stage(profiler_, "mel");
    return features(samples, live_frames(samples.size(), silence_cache));
  }();
  return encode(mel, options, call);
}

std::shared_ptr<const EncodedAudio> Model::encode(std::span<const float> energies, size_t samples,
                                                  bool silence_cache, Call& call,
                                                  const EncodeOptions& options) {
  call.checkpoint();
  const int frames = live_frames(samples, silence_cache);
  return encode(
      {frames, mel_frames_for(frames), log_mel_.normalise(energies, mel_frames_for(frames))},
      options, call);
}

std::shared_ptr<const EncodedAudio> Model::encode(const MelWindow& mel,
                                                  const EncodeOptions& options, Call& call) {
  profiler_.count("encoded_frames", mel.frames - options.reused);
  profiler_.count("reused_frames", options.reused);
  profiler_.count("silence_frames", kWindowFrames - mel.frames);
  return backend_->encode(mel, options, call.checkpoint);
}

void Model::step(std::span<const StepRow> rows, StepResults& results, Call& call) {
  call.checkpoint();
  const size_t vocabulary_size = architecture().vocabulary_size;
  const size_t width = architecture().width;
  const size_t wanted = std::max<size_t>(1, std::ranges::count(rows, true, &StepRow::wants_logits));
  if (results.hidden.size() < wanted * width) {
    results.logits.resize(wanted * vocabulary_size);
    results.hidden.resize(wanted * width);
  }

  const Capabilities& limits = backend_->capabilities();
  StepOutput output{results.logits.data(), results.hidden.data()};
  while (!rows.empty()) {
    size_t count = 1;
    for (int slots = 1; count < std::min<size_t>(rows.size(), limits.max_rows); ++count) {
      if (rows[count].slot != rows[count - 1].slot && ++slots > limits.max_slots) break;
    }
    backend_->step(rows.first(count), output, call.checkpoint);
    const auto filled = std::ranges::count(rows.first(count), true, &StepRow::wants_logits);
    output.logits += filled * vocabulary_size;
    output.hidden += filled * width;
    rows = rows.subspan(count);
  }
}

}  // namespace harken
