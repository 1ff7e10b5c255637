#include <algorithm>
#include <utility>

#include "backend/cpu/graph.h"
#include "families/parakeet/encoder.h"

namespace harken::onnx {
namespace {

class CpuEncoder final : public TransducerEncoder {
 public:
  CpuEncoder(const std::filesystem::path& bundle, const TransducerShape& shape, int threads,
             Profiler& profiler)
      : shape_(shape),
        threads_(threads),
        profiler_(profiler),
        graph_(bundle / "encoder.onnx", threads, conformer_domain()) {}

  bool reuses_frames() const override { return true; }

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield) override {
    const size_t width = shape_.predictor_width;
    auto audio = std::make_shared<EncodedFrames>();
    audio->count = mel.frames;
    // A long window would find none to share its pass with.
    if (options.deferred && 2 * mel.frames <= shape_.max_frames()) {
      audio->deferred_mel = mel.values;
      return audio;
    }
    const Stage stage(profiler_, "encoder");
    audio->values.resize(mel.frames * width);
    if (const auto* earlier = static_cast<const EncodedFrames*>(options.earlier)) {
      audio->cache = earlier->cache;
      if (options.discarded > 0) audio->cache->keep(options.discarded, options.reused);
      std::copy_n(earlier->values.begin() + options.discarded * width, options.reused * width,
                  audio->values.begin());
    } else if (options.reusable) {
      audio->cache = std::make_shared<ConformerCache>(shape_);
    }

    // The subsampling convolutions read one frame back, so that frame is given and then skipped.
    const int skipped = options.reused > 0 ? 1 : 0;
    const int first_mel = (options.reused - skipped) * shape_.subsampling;
    ConformerPass pass(shape_, threads_, yield);
    pass.cache = audio->cache.get();
    pass.reused = options.reused;
    run(pass, std::span(mel.values).subspan(first_mel * shape_.mel_bands), skipped,
        std::span(audio->values).subspan(options.reused * width));
    return audio;
  }

  // Short windows share a pass, and so a reading of the weights, until they fill a whole one.
  void encode_deferred(std::span<const std::shared_ptr<const EncodedAudio>> windows,
                       const YieldPoint& yield) override {
    std::vector<const EncodedFrames*> together;
    int frames = 0;
    for (size_t i = 0; i < windows.size() && frames < shape_.max_frames(); ++i) {
      together.push_back(static_cast<const EncodedFrames*>(windows[i].get()));
      frames += windows[i]->frames();
    }
    encode_together(together, frames, yield);
  }

  void start_trace(const std::filesystem::path& folder) override { graph_.start_trace(folder); }
  void finish_trace() override { graph_.finish_trace(profiler_); }

 private:
  void encode_together(const std::vector<const EncodedFrames*>& windows, int frames,
                       const YieldPoint& yield) {
    const Stage stage(profiler_, "encoder");
    ConformerPass pass(shape_, threads_, yield);
    std::vector<float> mel;
    for (const EncodedFrames* audio : windows) {
      const std::vector<float>& own = audio->deferred_mel;
      mel.insert(mel.end(), own.begin(), own.end());
      pass.lengths.push_back(static_cast<int>(own.size()) / shape_.mel_bands);
    }
    std::vector<float> states(static_cast<size_t>(frames) * shape_.predictor_width);
    run(pass, mel, 0, states);
    auto next = states.begin();
    for (const EncodedFrames* audio : windows) {
      const auto end = next + audio->count * shape_.predictor_width;
      if (audio->is_deferred()) audio->values.assign(next, end);
      audio->deferred_mel = std::vector<float>();
      next = end;
    }
  }

  void run(ConformerPass& pass, std::span<const float> mel, int64_t skipped,
           std::span<float> states) {
    const std::array values{
        tensor(mel.data(), mel.size() / shape_.mel_bands, shape_.mel_bands),
        tensor(&skipped, 1),
        tensor(states.data(), states.size() / shape_.predictor_width, shape_.predictor_width),
    };
    std::array outputs{values[2].get()};
    graph_.run(pass, std::array<const OrtValue*, 2>{values[0].get(), values[1].get()}, outputs);
  }

  TransducerShape shape_;
  int threads_;
  Profiler& profiler_;
  Graph graph_;
};

}  // namespace

std::unique_ptr<TransducerEncoder> open_cpu_encoder(const std::filesystem::path& bundle,
                                                    const TransducerShape& shape, int threads,
                                                    Profiler& profiler) {
  return std::make_unique<CpuEncoder>(bundle, shape, threads, profiler);
}

}  // namespace harken::onnx
