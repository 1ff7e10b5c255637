#pragma once

#include "backend/backend.h"
#include "families/whisper/drafters/draft_network.h"
#include "families/whisper/padding_sample.h"

namespace harken {

enum class Precision { fp32, fp16, int8 };

struct AttentionHead {
  int layer = 0;
  int head = 0;
};

// An encoder trained to work in blocks. Its frames never attend to the silence cache.
struct EncoderBlocks {
  int frames = 0;       // divides kWindowFrames
  bool causal = false;  // a block attends to the earlier ones too, and not only to itself
};

// A Whisper network.
struct Architecture {
  Precision precision = Precision::fp32;
  int mel_bands = 0;
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int vocabulary_size = 0;
  int text_positions = 0;
  std::vector<AttentionHead> alignment_heads;
  std::optional<EncoderBlocks> encoder_blocks;
};

// A whole window, and the first of its positions that hold nothing but padding.
struct PaddedWindow {
  MelWindow mel;
  int padding_start = 0;
};

// What Whisper's back ends can do besides encoding and stepping.
class WhisperBackend : public Backend {
 public:
  // Opens the drafter over the encoder's output. Returns null if the CPU should run the drafter.
  virtual std::unique_ptr<DraftNetwork> open_drafter(const DrafterShape& /*shape*/,
                                                     std::span<const float> /*states*/) {
    return nullptr;
  }
  // Stores every attention's mean keys and values over the windows' padding.
  virtual void write_silence_cache(std::span<const PaddedWindow> /*windows*/,
                                   const std::filesystem::path& /*file*/,
                                   const YieldPoint& /*yield*/) {
    throw Error(ErrorKind::option, "the silence cache is made on the device cpu only");
  }
};

}  // namespace harken
