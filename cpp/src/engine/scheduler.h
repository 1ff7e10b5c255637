#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "base/profiler.h"
#include "engine/fair_share.h"
#include "engine/task.h"

namespace harken {

// Gives a model's threads to one call at a time. It has no thread of its own: the call whose turn
// it is does the work, and a decoder step also carries the tasks of the calls that wait for one.
//
// Each priority has a queue. The calls that wait for steps stand together in it and share one turn,
// so they pile up behind encoder passes and are then decoded as a batch.
class Scheduler {
 public:
  // A call's place in its queue. Only `priority` is the call's to set, while it has no place.
  struct Ticket : TaskGroup {
    Priority priority = kBulk;
    bool queued = false;
    bool in_step = false;
    bool carried = false;  // in another call's step
    bool leaving = false;
    double seconds = 0;  // of its current turn
    std::condition_variable changed;
  };

  // It times the waits, if there is one.
  explicit Scheduler(Profiler* profiler = nullptr) : profiler_(profiler) {}

  // Called about ten times a second during a wait. If it throws, the ticket must `leave`.
  using Poll = std::function<void()>;

  // Returns when it is the ticket's turn. It may first give way to another priority, and unless
  // `mid_pass`, to its equals: suspended encoder passes would each hold their activations.
  void take_turn(Ticket& ticket, bool mid_pass, const Poll& poll);
  // Gives up the ticket's place, once no step is using its tasks.
  void leave(Ticket& ticket);

  // Queues the tasks, until one of them is done or fails.
  void submit(Ticket& ticket, std::span<Task* const> tasks);
  // The tickets whose tasks the caller is to step now: its own first, and the most urgent last.
  // None once its wait is over.
  std::vector<Ticket*> begin_step(Ticket& ticket, const Poll& poll);
  void end_step(std::span<Ticket* const> batch);

 private:
  struct Queue {
    std::list<Ticket*> tickets;
    double step_seconds = 0;  // used of the decoders' shared turn
  };

  void charge();
  void enqueue(Ticket& ticket);
  void remove(Ticket& ticket);
  void rotate(Ticket& ticket);
  void dispatch();
  void wait(Ticket& ticket, std::unique_lock<std::mutex>& lock, const Poll& poll);

  Profiler* profiler_;
  std::mutex mutex_;
  FairShare shares_;
  std::array<Queue, kPriorities> queues_;
  Ticket* holder_ = nullptr;  // the front of its queue
  Clock::time_point charged_;
};

}  // namespace harken
