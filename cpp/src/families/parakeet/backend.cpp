#include "families/parakeet/backend.h"

#include <algorithm>
#include <functional>

#include "backend/cpu/graph.h"

namespace harken {
namespace onnx {
namespace {

// Each LSTM layer's output and cell, and then the predictor's output for the joint.
using PredictorState = std::shared_ptr<const std::vector<float>>;

struct PredictorSlot final : Slot {
  int length() const override { return static_cast<int>(states.size()); }

  void keep(int length, std::span<const int> path) override {
    for (const int index : path) states[length++] = states[index];
    states.resize(length);
  }

  std::unique_ptr<Slot> fork() const override { return std::make_unique<PredictorSlot>(*this); }

  std::shared_ptr<const EncodedAudio> audio;
  std::vector<PredictorState> states;
};

PredictorSlot& slot_of(const StepRow& row) { return static_cast<PredictorSlot&>(*row.slot); }

// The state that the row follows, or null before the first token.
PredictorState state_before(const StepRow& row) {
  const std::vector<PredictorState>& states = slot_of(row).states;
  if (row.parent != StepRow::kPrevious) return states.at(row.parent);
  return states.empty() ? nullptr : states.back();
}

class TransducerBackend final : public Backend {
 public:
  TransducerBackend(const std::filesystem::path& bundle, const TransducerShape& shape, int threads,
                    Profiler& profiler, std::unique_ptr<TransducerEncoder> encoder)
      : shape_(shape),
        threads_(threads),
        profiler_(profiler),
        encoder_(std::move(encoder)),
        predictor_(bundle / "predictor.onnx", threads, conformer_domain()),
        joint_(bundle / "joint.onnx", threads, conformer_domain()) {
    constexpr int kMostRows = 512;
    capabilities_.max_rows = capabilities_.max_slots = kMostRows;
    capabilities_.reuse_step = encoder_->reuses_frames() ? 1 : 0;
    capabilities_.encodes_together = true;
  }

  const Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield) override {
    return encoder_->encode(mel, options, yield);
  }

  void encode_deferred(std::span<const std::shared_ptr<const EncodedAudio>> windows,
                       const YieldPoint& yield) override {
    encoder_->encode_deferred(windows, yield);
  }

  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) override {
    auto slot = std::make_unique<PredictorSlot>();
    slot->audio = std::move(audio);
    return slot;
  }

  void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) override {
    Pass pass(threads_, yield);
    const std::vector<PredictorState> states = predict(rows, pass);
    const size_t width = shape_.predictor_width;
    std::vector<float> sums;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!rows[i].wants_logits) continue;
      const auto frame = slot_of(rows[i]).audio->states().subspan(rows[i].frame * width, width);
      std::ranges::transform(frame, std::span(*states[i]).last(width), std::back_inserter(sums),
                             std::plus());
    }
    if (sums.empty()) return;
    const size_t count = sums.size() / width;
    const std::array values{tensor(sums.data(), count, width),
                            tensor(output.logits, count, shape_.logits())};
    std::array outputs{values[1].get()};
    joint_.run(pass, std::array<const OrtValue*, 1>{values[0].get()}, outputs);
  }

  void start_operator_trace(const std::filesystem::path& folder) override {
    encoder_->start_trace(folder);
    predictor_.start_trace(folder);
    joint_.start_trace(folder);
  }

  void finish_operator_trace() override {
    encoder_->finish_trace();
    predictor_.finish_trace(profiler_);
    joint_.finish_trace(profiler_);
  }

 private:
  // The state after each row. A slot's rows follow one another, so each round takes one from every
  // slot that has any left.
  std::vector<PredictorState> predict(std::span<const StepRow> rows, Pass& pass) {
    std::vector<PredictorState> states(rows.size());
    std::vector<size_t> round;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i == 0 || rows[i].slot != rows[i - 1].slot) round.push_back(i);
    }
    while (!round.empty()) {
      append_tokens(rows, round, states, pass);
      for (size_t& i : round) ++i;
      std::erase_if(round,
                    [&](size_t i) { return i == rows.size() || rows[i].slot != rows[i - 1].slot; });
    }
    return states;
  }

  void append_tokens(std::span<const StepRow> rows, std::span<const size_t> round,
                     std::span<PredictorState> states, Pass& pass) {
    const size_t size = (2 * shape_.predictor_layers + 1) * shape_.predictor_width;
    std::vector<int64_t> tokens;
    std::vector<float> before;
    for (const size_t i : round) {
      states[i] = state_before(rows[i]);
      if (rows[i].token == StepRow::kNoToken) continue;
      tokens.push_back(rows[i].token);
      before.resize(tokens.size() * size);
      if (states[i]) std::ranges::copy(*states[i], before.end() - size);
    }
    if (tokens.empty()) return;
    std::vector<float> after(before.size());
    const std::array values{tensor(tokens.data(), tokens.size()),
                            tensor(before.data(), tokens.size(), size),
                            tensor(after.data(), tokens.size(), size)};
    std::array outputs{values[2].get()};
    predictor_.run(pass, std::array<const OrtValue*, 2>{values[0].get(), values[1].get()}, outputs);
    auto next = after.begin();
    for (const size_t i : round) {
      if (rows[i].token == StepRow::kNoToken) continue;
      states[i] = std::make_shared<std::vector<float>>(next, next + size);
      slot_of(rows[i]).states.push_back(states[i]);
      next += size;
    }
  }

  TransducerShape shape_;
  int threads_;
  Profiler& profiler_;
  std::unique_ptr<TransducerEncoder> encoder_;
  Graph predictor_;
  Graph joint_;
  Capabilities capabilities_;
};

}  // namespace
}  // namespace onnx

std::unique_ptr<Backend> open_transducer_backend(const std::filesystem::path& bundle,
                                                 const TransducerShape& shape, int threads,
                                                 Profiler& profiler,
                                                 std::unique_ptr<onnx::TransducerEncoder> encoder) {
  return std::make_unique<onnx::TransducerBackend>(bundle, shape, threads, profiler,
                                                   std::move(encoder));
}

}  // namespace harken
