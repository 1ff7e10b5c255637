#include "families/whisper/cpu/backend.h"

#include <array>
#include <optional>
#include <utility>

#include "backend/cpu/graph.h"
#include "families/whisper/cpu/operators.h"
#include "families/whisper/cpu/token_cache.h"

namespace harken {
namespace onnx {
namespace {

// Bounds the memory of a step's activations; longer steps gain nothing more.
constexpr int kMaxRows = 512;

OrtCustomOpDomain* whisper_domain() {
  static OrtCustomOpDomain* const kDomain = make_domain(
      {dense_operators(), product_operators(), attention_operators(), legacy_operators()});
  return kDomain;
}

class CpuBackend final : public WhisperBackend {
 public:
  CpuBackend(const std::filesystem::path& bundle, const Architecture& architecture,
             PaddingKind padding, const std::filesystem::path& silence_cache, int threads,
             Profiler& profiler)
      : architecture_(architecture),
        threads_(threads),
        profiler_(profiler),
        encoder_(bundle / "encoder.onnx", threads, whisper_domain()),
        decoder_(bundle / "decoder.onnx", threads, whisper_domain()),
        cells_(std::make_shared<CellPool>(2 * architecture.width * architecture.decoder_layers)) {
    if (padding == PaddingKind::cache) silence_.emplace(silence_cache, architecture);
    const std::optional<EncoderBlocks>& blocks = architecture.encoder_blocks;
    for (int rows = 1; padding != PaddingKind::whole && rows < kWindowFrames; ++rows) {
      // Before a cache, a partial key block costs as much as a full one.
      const int step = blocks ? blocks->frames : silence_ ? kernels::kBlockKeys : 1;
      if (rows % step == 0) capabilities_.encoder_lengths.push_back(rows);
    }
    capabilities_.encoder_lengths.push_back(kWindowFrames);
    capabilities_.max_rows = capabilities_.max_slots = kMaxRows;
    capabilities_.reuse_step = kernels::kBlockKeys;
  }

  const Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield) override {
    return run_encoder(mel, options, nullptr, yield);
  }

  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) override {
    return std::make_unique<CellSlot>(cells_, std::move(audio));
  }

  void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) override {
    std::vector<int64_t> tokens;
    std::vector<int64_t> positions;
    std::vector<int64_t> wanted;
    std::vector<float*> history;
    std::vector<int> history_starts{0};
    for (const StepRow& row : rows) {
      if (row.wants_logits) wanted.push_back(std::ssize(tokens));
      static_cast<CellSlot*>(row.slot)->append(row.parent, history);
      tokens.push_back(row.token);
      positions.push_back(std::ssize(history) - history_starts.back() - 1);
      history_starts.push_back(static_cast<int>(history.size()));
    }

    WhisperPass pass(architecture_, threads_, yield);
    pass.rows = rows;
    pass.history = history;
    pass.history_starts = history_starts;
    const std::array values{
        tensor(tokens.data(), tokens.size()),
        tensor(positions.data(), positions.size()),
        tensor(wanted.data(), wanted.size()),
        tensor(output.logits, wanted.size(), architecture_.vocabulary_size),
        tensor(output.hidden, wanted.size(), architecture_.width),
    };
    const std::array<const OrtValue*, 3> inputs{values[0].get(), values[1].get(), values[2].get()};
    std::array outputs{values[3].get(), values[4].get()};
    decoder_.run(pass, inputs, outputs);
  }

  void write_silence_cache(std::span<const PaddedWindow> windows, const std::filesystem::path& file,
                           const YieldPoint& yield) override {
    SilenceAverage average(architecture_);
    for (const PaddedWindow& window : windows) {
      average.start_window(window.padding_start);
      run_encoder(window.mel, {}, &average, yield);
    }
    average.write(file);
  }

  void start_operator_trace(const std::filesystem::path& folder) override {
    encoder_.start_trace(folder);
    decoder_.start_trace(folder);
  }

  void finish_operator_trace() override {
    encoder_.finish_trace(profiler_);
    decoder_.finish_trace(profiler_);
  }

 private:
  std::shared_ptr<EncodedWindow> run_encoder(const MelWindow& mel, const EncodeOptions& options,
                                             SilenceAverage* average, const YieldPoint& yield) {
    Stage stage(profiler_, "encoder");
    auto window = std::make_shared<EncodedWindow>(architecture_, mel,
                                                  silence_ ? &*silence_ : nullptr, options);
    WhisperPass pass(architecture_, threads_, yield);
    pass.window = window.get();
    pass.average = average;
    pass.first_row = options.reused;
    pass.known_states = options.known_states;
    pass.is_skipping = !options.known_states.empty();
    pass.stage = &stage;
    // The graph takes this many embeddings of positions. A sample picks its own from all of them.
    const int64_t frames = window->rows() > mel.frames ? kWindowFrames : mel.frames;
    std::vector<float> stored(architecture_.decoder_layers);
    const std::array values{
        tensor(mel.values.data(), 1, architecture_.mel_bands, mel.mel_frames),
        tensor(&frames, 1),
        tensor(stored.data(), stored.size(), 1),
    };
    const std::array<const OrtValue*, 2> inputs{values[0].get(), values[1].get()};
    std::array outputs{values[2].get()};
    encoder_.run(pass, inputs, outputs);
    // Mapping the keys again would be a noticeable part of a short pass.
    if (silence_ && mel.frames - options.reused > kWindowFrames / 2)
      silence_->release_encoder_keys();
    return window;
  }

  Architecture architecture_;
  int threads_;
  Profiler& profiler_;
  Graph encoder_;
  Graph decoder_;
  std::shared_ptr<CellPool> cells_;
  std::optional<SilenceCache> silence_;
  Capabilities capabilities_;
};

}  // namespace
}  // namespace onnx

std::unique_ptr<Backend> open_whisper_backend(const std::filesystem::path& bundle,
                                              const Architecture& architecture, PaddingKind padding,
                                              const std::filesystem::path& silence_cache,
                                              int threads, Profiler& profiler) {
  return std::make_unique<onnx::CpuBackend>(bundle, architecture, padding, silence_cache, threads,
                                            profiler);
}

}  // namespace harken
