#pragma once

// The interface between a decoding policy and whatever runs the network. It deals in audio, slots
// and tokens, not tensors, because each back end keeps its caches in its own way.

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"

namespace harken {

// Called often during long work. It may block to let another call run, or throw to cancel.
using YieldPoint = std::function<void()>;

// How many runs a device may be given before their results are needed. They cannot be cancelled,
// and an urgent call waits behind them.
constexpr int kMostStartedRuns = 2;

struct Capabilities {
  // The numbers of rows that `encode` accepts, ascending. Empty if it takes any.
  std::vector<int> encoder_lengths;
  int max_rows = 1;   // in one step
  int max_slots = 1;  // in one step
  // Frames of an earlier encoding can be reused in multiples of this, or not at all if it is 0.
  int reuse_step = 0;
  // Windows that are encoded one after another, before any is decoded, cost less.
  bool encodes_together = false;
};

// Rows that are encoded in place of a window's padding.
struct PaddingSample {
  std::vector<int> positions;  // ascending
  std::vector<int> counts;     // of the positions that each stands for

  int size() const { return static_cast<int>(positions.size()); }
};

// The features of a window's first `frames` encoder positions, and then of the sample. With
// Whisper, the rest is padding, for which the sample stands, or if that is empty the silence cache.
struct MelWindow {
  int frames = 0;
  int mel_frames = 0;         // of 10 ms
  std::vector<float> values;  // bands x mel_frames for Whisper, and transposed for a transducer
  PaddingSample sample;

  int rows() const { return frames + sample.size(); }
};

// What the decoder needs of one encoded window. Constant, so any number of slots may share it.
class EncodedAudio {
 public:
  virtual ~EncodedAudio() = default;
  virtual int frames() const = 0;
  virtual PaddingSample sample() const { return {}; }
  // Whether it waits for Backend::encode_deferred, before which its contents must not be used.
  virtual bool is_deferred() const { return false; }
  // A device may still be encoding it. This waits for that, as does any use of the result.
  virtual void finish() const {}
  // The encoder's output for the frames, and then for the sample. Empty unless it was asked for.
  virtual std::span<const float> states() const = 0;
  std::span<const float> frame_states() const {
    return states().first(states().size() / (frames() + sample().size()) * frames());
  }
};

struct EncodeOptions {
  bool keep_states = false;
  // Keeps the encoder's keys and values, so that the result can be another encoding's `earlier`.
  bool reusable = false;
  // An encoding of the same window when it held less audio. Its first `reused` frames are taken
  // unchanged, so they never attend to the later audio. The result replaces it as an `earlier`.
  const EncodedAudio* earlier = nullptr;
  int reused = 0;
  // Takes the padding's sample from `earlier` too. The window must not have fewer frames than that.
  bool reuses_sample = false;
  // Frames of `earlier` that come before the reused ones, and whose audio has been discarded. Only
  // for an encoder whose positions are relative.
  int discarded = 0;
  // The output of an identical encoder. If given, only the cross-attention keys and values are
  // computed.
  std::span<const float> known_states;
  // The caller has other windows to prepare first, so the back end may put this one off.
  bool deferred = false;
};

// One token sequence over one window, with its key-value cache. Destroying it frees the cache.
class Slot {
 public:
  virtual ~Slot() = default;
  virtual int length() const = 0;
  // Keeps the first `length` tokens, followed by those at the ascending indices in `path`.
  virtual void keep(int length, std::span<const int> path) = 0;
  virtual std::unique_ptr<Slot> fork() const = 0;
};

// One token to append to a slot. The rows of a slot are adjacent within a step.
struct StepRow {
  static constexpr int kPrevious = -1;
  static constexpr int kNoToken = -1;  // a transducer then scores another frame after the same text

  Slot* slot = nullptr;
  int token = 0;
  // The slot index of the token that this one follows. Anything but the previous token makes a
  // tree, which may span steps, and which `keep` cuts back to one path.
  int parent = kPrevious;
  bool wants_logits = true;
  // If set, receives the alignment heads' attention scores: heads x frames of the slot's audio.
  float* alignment = nullptr;
  int frame = 0;  // of the slot's audio, for a transducer to score
};

// The sizes of one row's results.
struct RowSizes {
  int logits = 0;
  int hidden = 0;
};

// Output buffers, with room for each row that wants logits, in order.
struct StepOutput {
  float* logits = nullptr;
  float* hidden = nullptr;  // the last state of Whisper's decoder, normalised
};

// Weights are constant, so threads may share a back end as long as each has its own slots.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Capabilities& capabilities() const = 0;
  virtual std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel,
                                                     const EncodeOptions& options,
                                                     const YieldPoint& yield) = 0;
  // Encodes the first of these deferred windows, and any others that fit in its pass. If this
  // throws, they are still deferred. While it yields, another call may be given some of them.
  virtual void encode_deferred(std::span<const std::shared_ptr<const EncodedAudio>> /*windows*/,
                               const YieldPoint& /*yield*/) {}
  virtual std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) = 0;
  // If this throws, the step's slots can only be destroyed.
  virtual void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) = 0;
  // Throws if these hidden states from a step are unusable. It is apart from `step`, so that one
  // call's overflow does not fail the other calls in its batch.
  virtual void check_results(std::span<const float> /*hidden*/) const {}
  // Each operator is timed between these two calls; the second adds the times to the model's
  // profiler. `folder` is for the back end's own files.
  virtual void start_operator_trace(const std::filesystem::path& /*folder*/) {}
  virtual void finish_operator_trace() {}
};

}  // namespace harken
