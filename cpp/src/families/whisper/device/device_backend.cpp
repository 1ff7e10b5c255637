#include "families/whisper/device/device_backend.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "families/whisper/device/decoder_run.h"
#include "families/whisper/device/draft_programs.h"
#include "families/whisper/device/lanes.h"

namespace harken::device {
namespace {

// The half of a back end that encodes on the device.
class EncoderOnDevice : public WhisperBackend {
 public:
  EncoderOnDevice(std::shared_ptr<Runner> runner, const Architecture& architecture,
                  Profiler& profiler, int batch_frames, bool takes_sample,
                  Capabilities capabilities)
      : runner_(std::move(runner)),
        architecture_(architecture),
        profiler_(profiler),
        encoder_(*runner_, mutex_, architecture_, profiler, batch_frames, takes_sample),
        capabilities_(std::move(capabilities)) {}

  const Capabilities& capabilities() const override { return capabilities_; }

  void start_operator_trace(const std::filesystem::path& /*folder*/) override {
    throw Error(ErrorKind::option, "operators can be timed on the device cpu only");
  }

 protected:
  // Guards the runner and the lanes. It is never held while yielding, when another call may run.
  std::mutex mutex_;
  std::shared_ptr<Runner> runner_;
  Architecture architecture_;
  Profiler& profiler_;
  Encoder encoder_;

 private:
  Capabilities capabilities_;
};

class SplitBackend final : public EncoderOnDevice {
 public:
  SplitBackend(std::shared_ptr<Runner> runner, const Layout& layout,
               const Architecture& architecture, Profiler& profiler,
               std::unique_ptr<Backend> decoder)
      : EncoderOnDevice(std::move(runner), architecture, profiler, 0, layout.takes_sample,
                        {layout.encoder_lengths, decoder->capabilities().max_rows,
                         decoder->capabilities().max_slots}),
        decoder_(std::move(decoder)) {}

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield) override {
    const auto encoding = encoder_.submit(mel, {.known_states = options.known_states});
    const std::span<const float> states = encoder_.finish(*encoding);
    return decoder_->encode(mel, {.keep_states = options.keep_states, .known_states = states},
                            yield);
  }

  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) override {
    return decoder_->open_slot(std::move(audio));
  }

  void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) override {
    decoder_->step(rows, output, yield);
  }

 private:
  std::unique_ptr<Backend> decoder_;
};

class DeviceBackend final : public EncoderOnDevice {
 public:
  DeviceBackend(const std::shared_ptr<Runner>& runner, const Layout& layout,
                const Architecture& architecture, Profiler& profiler)
      : EncoderOnDevice(runner, architecture, profiler, layout.batch_frames, layout.takes_sample,
                        {.encoder_lengths = layout.encoder_lengths,
                         .max_rows = layout.most_lanes() * layout.rows,
                         .max_slots = layout.most_lanes() * layout.rows,
                         .encodes_together = true}),
        layout_(layout),
        pool_(runner, layout) {}

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& /*yield*/) override {
    return std::make_shared<Window>(encoder_, encoder_.submit(mel, options));
  }

  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) override {
    return std::make_unique<LaneSlot>(std::static_pointer_cast<const Window>(std::move(audio)));
  }

  void check_results(std::span<const float> hidden) const override { check_finite(hidden); }

  void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) override {
    for (auto& [bank, work] : plan(rows, output)) {
      for (const auto& [index, lane] : work) load_keys(*lane.lane, *lane.window);
      while (!work.empty()) {
        yield();
        const std::scoped_lock lock(mutex_);
        run_decoder(work, layout_, architecture_);
      }
    }
  }

  std::unique_ptr<DraftNetwork> open_drafter(const DrafterShape& shape,
                                             std::span<const float> states) override {
    if (std::ranges::count(layout_.drafters, shape.checksum) == 0) return nullptr;
    // A window's frames without its sample fall between the lengths that have programs, so the
    // last, which is padding, is repeated.
    const int width = architecture_.width;
    std::vector<float> rows(states.begin(), states.end());
    if (!rows.empty()) {
      const auto frames =
          std::ranges::lower_bound(layout_.encoder_lengths, std::ssize(rows) / width);
      while (std::ssize(rows) / width < *frames)
        rows.insert(rows.end(), states.end() - width, states.end());
    }
    return std::make_unique<DraftPrograms>(*runner_, mutex_, shape, rows, width);
  }

 private:
  // Assigns each row a cache cell, and groups the rows by bank and lane.
  std::map<const Bank*, BankWork> plan(std::span<const StepRow> rows, StepOutput output) {
    const std::scoped_lock lock(mutex_);
    std::set<const Window*> windows;
    for (const StepRow& row : rows) windows.insert(&static_cast<LaneSlot*>(row.slot)->window());
    pool_.expect(static_cast<int>(windows.size()));
    std::map<const Bank*, BankWork> banks;
    while (!rows.empty()) {
      auto* slot = static_cast<LaneSlot*>(rows.front().slot);
      const auto is_other = [slot](const StepRow& row) { return row.slot != slot; };
      const int count = static_cast<int>(std::ranges::find_if(rows, is_other) - rows.begin());
      const std::vector<const Token*> moved = slot->make_room(count, pool_);
      profiler_.count("moved_tokens", std::ssize(moved));

      Lane& lane = slot->lane();
      LaneWork& work = banks[lane.bank.get()][lane.index];
      work.lane = &lane;
      work.window = &slot->window();
      for (const Token* token : moved) work.rows.push_back({token});
      for (const StepRow& row : rows.first(count)) {
        Row& planned = work.rows.emplace_back();
        planned = {.token = slot->append(row), .alignment = row.alignment};
        if (!row.wants_logits) continue;
        planned.logits = output.logits;
        planned.hidden = output.hidden;
        output.logits += architecture_.vocabulary_size;
        output.hidden += architecture_.width;
      }
      rows = rows.subspan(count);
    }
    return banks;
  }

  void load_keys(Lane& lane, const Window& window) {
    window.finish();  // outside the lock, since it takes the lock itself
    const std::scoped_lock lock(mutex_);
    if (lane.has_keys) return;
    const Stage stage(profiler_, "cross_keys");
    const std::vector<float> rows =
        with_sample_repeated(window.states(), window.sample(), architecture_.width);
    const int frames = static_cast<int>(rows.size()) / architecture_.width;
    const Input states{"states", {1, frames, architecture_.width}, rows.data()};
    runner_->run({.program = "keys",
                  .frames = frames,
                  .inputs = {states},
                  .caches = lane.bank->caches.get(),
                  .first_lane = lane.index});
    lane.has_keys = true;
  }

  Layout layout_;
  LanePool pool_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::shared_ptr<Runner> runner, const Layout& layout,
                                      const Architecture& architecture, Profiler& profiler,
                                      std::unique_ptr<Backend> decoder) {
  if (!decoder) return std::make_unique<DeviceBackend>(runner, layout, architecture, profiler);
  return std::make_unique<SplitBackend>(std::move(runner), layout, architecture, profiler,
                                        std::move(decoder));
}

}  // namespace harken::device
