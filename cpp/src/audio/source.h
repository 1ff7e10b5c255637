#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace harken {

struct AudioFormat {
  int rate = 16000;
  int channels = 1;
};

// Samples as they were recorded: channels x frames, full scale at 1.
struct AudioBlock {
  std::span<const float> samples;
  int channels = 1;
  int rate = 0;

  size_t frames() const { return samples.size() / channels; }
  std::span<const float> channel(int index) const {
    return samples.subspan(index * frames(), frames());
  }
};

// A recording, read once from start to end. Rate and channel count may change between blocks.
class AudioSource {
 public:
  virtual ~AudioSource() = default;
  // Before the first read, asks to skip audio. Returns the whole second, at most this one, at which
  // the first block will start.
  virtual int skip_to(int /*second*/) { return 0; }

  // The block stays valid until the next read. Returns nullopt at the end.
  virtual std::optional<AudioBlock> read() = 0;
};

}  // namespace harken
