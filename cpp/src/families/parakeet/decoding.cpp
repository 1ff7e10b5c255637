#include "families/parakeet/decoding.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace harken {

ParakeetDecoding::ParakeetDecoding(const ParakeetRecognizer& recognizer, const AudioSpan& audio,
                                   Call& call)
    : recognizer_(recognizer), audio_(audio) {
  const MelWindow mel = [&] {
    const Stage stage(recognizer.engine().profiler(), "mel");
    return recognizer.features().compute(audio.samples);
  }();
  encoded_ = call.encode(mel, {});
}

void ParakeetDecoding::start(const DecodingRequest& request) {
  request_ = request;
  request_.context = {};
  search_ = recognizer_.start(encoded_, audio_);
}

std::optional<Verdict> ParakeetDecoding::judge(Call& /*call*/) {
  text_ = recognizer_.text_of(*search_, audio_);
  return recognizer_.judge(text_, audio_, request_.expected);
}

std::optional<Reading> ParakeetDecoding::read() {
  return recognizer_.read(std::move(text_), audio_, !recognizer_.options().without_timestamps);
}

static double knob(const char* name, double usual) {
  const char* text = std::getenv(name);
  return text ? std::atof(text) : usual;
}

int ParakeetLiveDecoding::reusable_frames(size_t samples) const {
  // A frame's encoding is kept once it has heard this much of what follows it.
  static const double kSettledSeconds = knob("K_SETTLE", 1.5);
  static const double kLeastSeconds = knob("K_LEAST", 0);
  const bool can_reuse = recognizer_.engine().backend().capabilities().reuse_step > 0;
  if (!can_reuse || samples < encoded_samples_) return 0;
  if (to_seconds(encoded_samples_) < kLeastSeconds) return 0;
  const int64_t settled = static_cast<int64_t>(encoded_samples_) - to_samples(kSettledSeconds);
  return static_cast<int>(std::max<int64_t>(settled, 0) / recognizer_.frame_samples());
}

void ParakeetLiveDecoding::encode(const AudioSpan& audio, Call& call) {
  if (std::exchange(start_, audio.start) != audio.start) analysed_samples_ = encoded_samples_ = 0;
  const size_t samples = audio.samples.size();
  const MelWindow mel = [&] {
    const Stage stage(recognizer_.engine().profiler(), "mel");
    recognizer_.features().extend(audio.samples, std::exchange(analysed_samples_, samples),
                                  energies_);
    return recognizer_.features().normalise(energies_);
  }();
  encoded_ = call.encode(
      mel, {.reusable = true, .earlier = encoded_.get(), .reused = reusable_frames(samples)});
  encoded_samples_ = samples;
}

std::pair<Verdict, Reading> ParakeetLiveDecoding::decode(const LiveRequest& request, Call& call) {
  const auto search = recognizer_.start(encoded_, request.audio, request.prefix);
  call.decode(*search);
  TokenSegment text = recognizer_.text_of(*search, request.audio, request.prefix);
  Verdict verdict = recognizer_.judge(text, request.new_audio, request.expected);
  return {std::move(verdict), recognizer_.read(std::move(text), request.audio, false)};
}

}  // namespace harken
