#include "families/whisper/device/encoder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace harken::device {

Encoder::Encoder(Runner& runner, std::mutex& mutex, const Architecture& architecture,
                 Profiler& profiler, int max_frames, bool takes_sample)
    : runner_(runner),
      mutex_(mutex),
      architecture_(architecture),
      profiler_(profiler),
      max_frames_(max_frames),
      takes_sample_(takes_sample) {}

std::shared_ptr<Encoding> Encoder::submit(const MelWindow& mel, const EncodeOptions& options) {
  auto encoding = std::make_shared<Encoding>();
  encoding->frames = mel.frames;
  encoding->sample = mel.sample;
  if (!options.known_states.empty()) {
    encoding->states.assign(options.known_states.begin(), options.known_states.end());
    return encoding;
  }
  // At a window's end there are no further mel frames, and the convolution must read zeros.
  const int mel_frames = 2 * mel.rows() + 2;
  encoding->mel.resize(architecture_.mel_bands * mel_frames);
  for (int band = 0; band < architecture_.mel_bands; ++band) {
    std::copy_n(&mel.values[band * mel.mel_frames], mel.mel_frames,
                &encoding->mel[band * mel_frames]);
  }
  const std::scoped_lock lock(waiting_mutex_);
  std::erase_if(waiting_, std::mem_fn(&std::weak_ptr<Encoding>::expired));
  waiting_.push_back(encoding);
  // A short window gains more by waiting for others to share its run.
  if (options.deferred && (max_frames_ == 0 || 2 * mel.rows() > kWindowFrames)) start(encoding);
  return encoding;
}

// A run that fails here is repeated by `finish`, which reports it.
void Encoder::start(std::weak_ptr<Encoding> wanted) {
  std::erase_if(started_, [](const std::future<void>& run) {
    return run.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (std::ssize(started_) >= kMostStartedRuns) return;
  started_.push_back(std::async(std::launch::async, [this, wanted = std::move(wanted)] {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<Encoding> encoding = wanted.lock();
    if (encoding && !encoding->mel.empty()) run_with_others(*encoding);
  }));
}

std::span<const float> Encoder::finish(Encoding& encoding) {
  if (!encoding.finished) {
    const std::scoped_lock lock(mutex_);
    if (!encoding.mel.empty()) run_with_others(encoding);
    // Checked per window, not per batch, so that one call's overflow does not fail another call.
    check_finite(encoding.states);
    encoding.finished = true;
  }
  return encoding.states;
}

void Encoder::run_with_others(Encoding& first) {
  const Stage stage(profiler_, "encoder");
  const int rows = first.rows();
  std::vector<float> mel = first.mel;
  std::vector<std::shared_ptr<Encoding>> others;
  std::unique_lock lock(waiting_mutex_);
  for (const std::weak_ptr<Encoding>& entry : waiting_) {
    if ((std::ssize(others) + 2) * rows > max_frames_) break;
    std::shared_ptr<Encoding> other = entry.lock();
    if (!other || other.get() == &first || other->frames != first.frames || other->mel.empty())
      continue;
    mel.insert(mel.end(), other->mel.begin(), other->mel.end());
    others.push_back(std::move(other));
  }
  lock.unlock();

  const int64_t windows = 1 + std::ssize(others);
  const int64_t size = rows * architecture_.width;
  std::vector<float> states(windows * size);
  Run run{.program = "encoder",
          .frames = rows,
          .inputs = {{"mel", {windows, architecture_.mel_bands, 2 * rows + 2}, mel.data()}},
          .outputs = {{"states", {windows, rows, architecture_.width}, states.data()}}};
  std::vector<int32_t> positions(first.frames);
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::copy(first.sample.positions, std::back_inserter(positions));
  std::vector<float> biases(first.frames);
  for (const int count : first.sample.counts) biases.push_back(std::log(static_cast<float>(count)));
  if (takes_sample_) {
    run.inputs.push_back({"positions", {rows}, positions.data()});
    run.inputs.push_back({"biases", {rows}, biases.data()});
  }
  runner_.run(run);
  for (int64_t i = 0; i < windows; ++i) {
    Encoding& encoding = i == 0 ? first : *others[i - 1];
    encoding.states.assign(states.begin() + i * size, states.begin() + (i + 1) * size);
    encoding.mel = std::vector<float>();
  }
}

std::vector<float> with_sample_repeated(std::span<const float> states, const PaddingSample& sample,
                                        int width) {
  auto row = states.end() - sample.size() * width;
  std::vector<float> whole(states.begin(), row);
  for (const int count : sample.counts) {
    for (int copy = 0; copy < count; ++copy) whole.insert(whole.end(), row, row + width);
    row += width;
  }
  return whole;
}

void check_finite(std::span<const float> values) {
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error(ErrorKind::runtime,
              "the device gave NaN or infinite values, as happens when a model outgrows 16 bits; "
              "use the device cpu");
}

}  // namespace harken::device
