#include "speakers/segmentation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "audio/speech_map.h"
#include "base/error.h"

namespace harken {
namespace {

constexpr int64_t kChunkSamples = Chunk::kVoiceFrames * VoiceActivity::kFrame;
// A frame hears 991 samples, and stands for those in their middle.
constexpr int64_t kFrameReach = 991;
constexpr int64_t kFirstFrameSample = (kFrameReach - Chunk::kFrameSamples) / 2;
constexpr int64_t kChunkFrames = (kChunkSamples - kFrameReach) / Chunk::kFrameSamples + 1;

// The network's classes: nobody, each speaker alone, and each pair.
constexpr std::array<uint8_t, 7> kSpeakersOfClass{0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110};

[[noreturn]] void refuse_network() {
  throw Error(ErrorKind::model,
              "a segmentation model must take (batch, 1, samples) and give (batch, frames, 7), "
              "like pyannote's segmentation-3.0");
}

Chunk silent_chunk(const AudioSpan& audio) {
  const int64_t frames = (std::ssize(audio.samples) - kFirstFrameSample) / Chunk::kFrameSamples;
  return {audio.start + kFirstFrameSample,
          std::vector<uint8_t>(std::clamp<int64_t>(frames, 0, kChunkFrames))};
}

void mark_detected_speech(const AudioSpan& audio, Chunk& chunk) {
  bool speaks = false;
  for (int frame = 0; frame < chunk.frames(); ++frame) {
    const float score = audio.speech[(chunk.sample_at(frame) - audio.start) / kVoiceFrame];
    speaks = score >= (speaks ? SpeechMap::kPossible : SpeechMap::kLikely);
    chunk.speakers[frame] = speaks ? 1 : 0;
  }
}

void mark_likeliest_classes(std::span<const float> scores, Chunk& chunk) {
  for (uint8_t& speakers : chunk.speakers) {
    const std::span<const float> own = scores.first(kSpeakersOfClass.size());
    speakers = kSpeakersOfClass[std::ranges::max_element(own) - own.begin()];
    scores = scores.subspan(own.size());
  }
}

}  // namespace

int Chunk::frame_at(double time) const {
  const double frame = (time - to_seconds(start)) / to_seconds(kFrameSamples);
  return static_cast<int>(std::clamp<double>(std::round(frame), 0, frames()));
}

Segmenter::Segmenter(Network* network) : network_(network) {
  if (!network) return;
  const std::vector<int64_t> shape = network->input_shape(0);
  if (shape.size() != 3 || shape[0] > 0 || shape[1] > 1 || shape[2] > 0) refuse_network();
}

std::vector<Chunk> Segmenter::run(std::span<const AudioSpan> audio) const {
  std::vector<Chunk> chunks(audio.size());
  std::ranges::transform(audio, chunks.begin(), silent_chunk);
  if (!network_ || audio.empty()) {
    for (size_t i = 0; i < audio.size(); ++i) mark_detected_speech(audio[i], chunks[i]);
    return chunks;
  }

  const int64_t rows = std::ssize(audio);
  Tensor batch{{rows, 1, kChunkSamples}, std::vector<float>(rows * kChunkSamples)};
  for (int64_t row = 0; row < rows; ++row) {
    // The network's own normalisation has a floor, under which it hears a faint recording as
    // silent.
    const float gain = 1 / std::max(peak_of(audio[row].samples), kInaudible);
    std::ranges::transform(audio[row].samples, batch.values.begin() + row * kChunkSamples,
                           [gain](float sample) { return gain * sample; });
  }
  const Tensor scores = network_->run({&batch, 1}).at(0);
  if (scores.shape != std::vector<int64_t>{rows, kChunkFrames, std::ssize(kSpeakersOfClass)}) {
    refuse_network();
  }
  for (int64_t row = 0; row < rows; ++row) {
    mark_likeliest_classes(std::span(scores.values).subspan(row * scores.values.size() / rows),
                           chunks[row]);
  }
  return chunks;
}

}  // namespace harken
