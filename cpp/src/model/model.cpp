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

}  // namespace

std::shared_ptr<Model> Model::open(const std::filesystem::path& bundle, int threads,
                                   const BackendAdapter& adapt) {
  // A forked child must not wait for threads that only its parent has.
  const auto destroy = [](Model* model) {
    if (model->process_ == getpid()) delete model;
  };
  return {new Model(bundle, threads, adapt), destroy};
}

Model::Model(const std::filesystem::path& bundle, int threads, const BackendAdapter& adapt)
    : bundle_(bundle),
      threads_(threads),
      process_(getpid()),
      manifest_(read_manifest(bundle)),
      tokenizer_(bundle / "tokenizer.bin"),
      log_mel_(architecture().mel_bands),
      backend_(open_onnx_backend(bundle, architecture(),
                                 manifest_.silence_cache ? bundle / "silence.bin" : "", threads)),
      voice_activity_(open_network(bundle / "vad.onnx", threads)) {
  if (adapt) backend_ = adapt(std::move(backend_));
}

Network& Model::speaker_network(const std::filesystem::path& file) {
  const std::scoped_lock lock(speaker_mutex_);
  std::unique_ptr<Network>& network = speaker_networks_[file];
  if (!network) network = open_network(file.empty() ? bundle_ / "speaker.onnx" : file, threads_);
  return *network;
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
  const int mel_frames = 2 * std::min(frames + 1, kWindowFrames);
  return {frames, mel_frames, log_mel_.features(samples, mel_frames)};
}

std::shared_ptr<const EncodedAudio> Model::encode(std::span<const float> samples,
                                                  bool silence_cache, Call& call) {
  call.checkpoint();
  return backend_->encode(features(samples, live_frames(samples.size(), silence_cache)),
                          call.checkpoint);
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
