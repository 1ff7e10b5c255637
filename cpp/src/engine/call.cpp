#include "engine/call.h"

#include <algorithm>
#include <utility>

namespace harken {
namespace {

std::vector<Engine*> engines_of(std::span<Scheduler::Ticket* const> batch) {
  std::vector<Engine*> engines;
  for (const Scheduler::Ticket* ticket : batch) {
    for (const Task* task : ticket->tasks) {
      if (!std::ranges::count(engines, &task->engine())) engines.push_back(&task->engine());
    }
  }
  return engines;
}

}  // namespace

Call::Call(Engine& engine, Priority priority, std::function<void()> poll,
           std::function<void()> give_way)
    : yield([this] {
        check_cancelled();
        may_be_queued_ = true;
        engine_.scheduler_.take_turn(ticket_, false, poll_while_waiting_);
      }),
      engine_(engine),
      poll_(std::move(poll)),
      give_way_(std::move(give_way)),
      poll_while_waiting_([this] { check_cancelled(); }) {
  static std::atomic<int64_t> calls = 0;
  label_ = {++calls, priority == kLive};
  ticket_.priority = priority;
  make_current();
}

void Call::pause() {
  if (std::exchange(may_be_queued_, false)) engine_.scheduler_.leave(ticket_);
}

void Call::check_cancelled() {
  constexpr std::chrono::milliseconds kPollInterval{100};
  make_current();
  if (give_way_) give_way_();
  engine_.check_open();
  const Clock::time_point now = Clock::now();
  if (!poll_ || now - polled_ < kPollInterval) return;
  polled_ = now;
  poll_();
}

std::shared_ptr<const EncodedAudio> Call::encode(Engine& engine, const MelWindow& mel,
                                                 const EncodeOptions& options) {
  constexpr int kFirstWindowMelFrames = 3000;  // 30 s
  mel_frames_ += mel.mel_frames;
  if (ticket_.priority == kFirstWindow && mel_frames_ > kFirstWindowMelFrames) {
    pause();
    ticket_.priority = kBulk;
  }
  yield();
  auto audio = engine.encode(mel, options, [this] { yield_in_pass(); });
  if (audio->is_deferred()) {
    deferred_[&engine].emplace_back(audio);
    engine_.deferred_[{&engine, ticket_.priority}].emplace_back(audio);
    pause();  // so that the calls in the queue can add their windows
  }
  return audio;
}

void Call::yield_in_pass() {
  check_cancelled();
  engine_.scheduler_.take_turn(ticket_, true, poll_while_waiting_);
}

// The windows of other calls of this priority fill up the passes.
void Call::encode_deferred() {
  const auto is_over = [](const auto& window) {
    const auto wanted = window.lock();
    return !wanted || !wanted->is_deferred();
  };
  for (auto& [engine, own] : std::exchange(deferred_, {})) {
    while (!own.empty()) {
      yield();  // only the call that has the turn may look at deferred windows
      DeferredWindows& all = engine_.deferred_[{engine, ticket_.priority}];
      std::erase_if(all, is_over);
      std::erase_if(own, is_over);
      std::vector<std::shared_ptr<const EncodedAudio>> windows;
      for (const DeferredWindows* list : {&own, &all}) {
        for (const auto& window : *list) {
          auto wanted = window.lock();
          if (wanted && !std::ranges::count(windows, wanted)) windows.push_back(std::move(wanted));
        }
      }
      if (!own.empty()) engine->backend().encode_deferred(windows, [this] { yield_in_pass(); });
      std::erase_if(own, is_over);
    }
  }
}

void Call::decode(std::span<Task* const> tasks) {
  if (std::ranges::any_of(tasks, &Task::done)) return;
  const PauseOnExit withdraw(*this);
  encode_deferred();
  Scheduler& scheduler = engine_.scheduler_;
  may_be_queued_ = true;
  scheduler.submit(ticket_, tasks);
  for (;;) {
    check_cancelled();
    const std::vector<Scheduler::Ticket*> batch =
        scheduler.begin_step(ticket_, poll_while_waiting_);
    if (batch.empty()) break;
    try {
      for (Engine* engine : engines_of(batch)) {
        engine->step_tasks(std::vector<TaskGroup*>(batch.begin(), batch.end()),
                           engine->results_[ticket_.priority], step_yield(batch));
      }
    } catch (...) {
      for (Scheduler::Ticket* ticket : batch) ticket->failure = std::current_exception();
    }
    scheduler.end_step(batch);
  }
  if (ticket_.failure) std::rethrow_exception(std::exchange(ticket_.failure, nullptr));
}

YieldPoint Call::step_yield(std::span<Scheduler::Ticket* const> batch) {
  if (batch.size() == 1) return yield;
  // A shared step is never cancelled, since that would hit the other calls too. One with more
  // urgent tasks is not suspended either, since those would then wait for their own priority.
  if (batch.back()->priority != ticket_.priority) return [] {};
  return [this] { engine_.scheduler_.take_turn(ticket_, true, [] {}); };
}

}  // namespace harken
