#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "backend/network.h"

namespace harken {

constexpr int kLocalSpeakers = 3;

// Who speaks when in up to 10 s of audio. The speakers' numbers hold only within the chunk.
struct Chunk {
  static constexpr int kVoiceFrames = 312;
  static constexpr int kFrameSamples = 270;

  int64_t start = 0;  // of the first frame, in samples on the recording's clock
  // For each frame, a bit for each local speaker.
  std::vector<uint8_t> speakers;

  int frames() const { return static_cast<int>(speakers.size()); }
  int64_t sample_at(int frame) const { return start + int64_t{frame} * kFrameSamples; }
  TimeSpan time(int first, int end) const {
    return {to_seconds(sample_at(first)), to_seconds(sample_at(end))};
  }
  // The nearest edge of a frame.
  int frame_at(double time) const;
};

// Runs pyannote's segmentation network. Without one, it takes all detected speech for one local
// speaker's.
class Segmenter {
 public:
  // The network may be null, and must outlive the segmenter.
  explicit Segmenter(Network* network);

  bool tells_speakers_apart() const { return network_ != nullptr; }
  std::vector<Chunk> run(std::span<const AudioSpan> audio) const;

 private:
  Network* network_;
};

}  // namespace harken
