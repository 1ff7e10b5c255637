#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "engine/engine.h"

namespace harken {

// One caller of an engine: a file, a stream or a request. Used by one thread at a time. It may run
// other engines too, on its turns at this one, so that two models never compete for the cores.
class Call {
 public:
  // `poll` is called about ten times a second, also while waiting, and may throw to cancel.
  // `give_way` is called every few milliseconds, and may block to leave the processor to other
  // work.
  Call(Engine& engine, Priority priority, std::function<void()> poll = {},
       std::function<void()> give_way = {});
  ~Call() { pause(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  Engine& engine() const { return engine_; }
  std::shared_ptr<const EncodedAudio> encode(Engine& engine, const MelWindow& mel,
                                             const EncodeOptions& options);
  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options) {
    return encode(engine_, mel, options);
  }
  // Encodes any deferred windows. Then it has the tasks stepped, in batches with those of other
  // calls, until one of them is done. After a throw they are only fit to be destroyed.
  void decode(std::span<Task* const> tasks);
  void decode(Task& task) { decode(std::array{&task}); }

  // Returns when this call has the model's threads. Long work calls it every few milliseconds.
  const YieldPoint yield;
  // Gives them up, before anything that may block.
  void pause();
  void check_cancelled();
  // Labels this thread's spans from now on. Checking for cancellation does that too.
  void make_current() const { set_current_call(label_); }

 private:
  void yield_in_pass();
  void encode_deferred();
  YieldPoint step_yield(std::span<Scheduler::Ticket* const> batch);

  Engine& engine_;
  CallLabel label_;
  std::function<void()> poll_;
  std::function<void()> give_way_;
  const Scheduler::Poll poll_while_waiting_;
  Scheduler::Ticket ticket_;
  std::map<Engine*, DeferredWindows> deferred_;
  bool may_be_queued_ = false;
  int64_t mel_frames_ = 0;
  Clock::time_point polled_;
};

// Pauses a call on every way out of a scope.
class PauseOnExit {
 public:
  explicit PauseOnExit(Call& call) : call_(call) { call.make_current(); }
  ~PauseOnExit() { call_.pause(); }
  PauseOnExit(const PauseOnExit&) = delete;
  PauseOnExit& operator=(const PauseOnExit&) = delete;

 private:
  Call& call_;
};

}  // namespace harken
