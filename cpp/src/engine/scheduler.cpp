#include "engine/scheduler.h"

#include <algorithm>

namespace harken {
namespace {

constexpr std::chrono::milliseconds kWakeInterval{100};
constexpr double kTurnSeconds = 0.1;
// The decoders' turn grows by this share of their wait, or long encoder passes would starve them.
constexpr double kWaitShare = 0.25;
// Bounds the memory for a step's logits.
constexpr size_t kMaxBatchTasks = 32;
// A task's first step can be long, with a whole prompt and a draft model's encoder pass.
constexpr ptrdiff_t kMaxStartingTasks = 8;

bool is_decoding(const Scheduler::Ticket* ticket) { return !ticket->tasks.empty(); }

}  // namespace

void Scheduler::take_turn(Ticket& ticket, bool mid_pass, const Poll& poll) {
  std::unique_lock lock(mutex_);
  charge();
  if (!ticket.queued) enqueue(ticket);
  if (holder_ == &ticket && !mid_pass && !ticket.in_step) rotate(ticket);
  wait(ticket, lock, poll);
}

void Scheduler::leave(Ticket& ticket) {
  std::unique_lock lock(mutex_);
  ticket.leaving = true;
  ticket.changed.wait(lock, [&] { return !ticket.carried; });
  ticket.leaving = false;
  charge();
  if (ticket.queued) remove(ticket);
  if (!holder_) dispatch();
}

void Scheduler::submit(Ticket& ticket, std::span<Task* const> tasks) {
  const std::scoped_lock lock(mutex_);
  charge();
  queues_[ticket.priority].tickets.remove(&ticket);
  ticket.tasks = tasks;
  ticket.failure = nullptr;
  enqueue(ticket);
  if (!holder_ || holder_ == &ticket) dispatch();
}

std::vector<Scheduler::Ticket*> Scheduler::begin_step(Ticket& ticket, const Poll& poll) {
  std::unique_lock lock(mutex_);
  charge();
  if (holder_ == &ticket) rotate(ticket);
  wait(ticket, lock, poll);
  if (!ticket.queued) return {};

  // More urgent tasks gain by coming along, if the step is a short one. Less urgent ones would slow
  // the step.
  std::vector<Ticket*> batch;
  size_t tasks = 0;
  ptrdiff_t starting = 0;
  for (int priority = ticket.priority; priority >= 0; --priority) {
    for (Ticket* other : queues_[priority].tickets) {
      if (!is_decoding(other) || other->in_step) continue;
      const ptrdiff_t unstarted = std::ranges::count(other->tasks, false, &Task::started);
      const bool is_short = priority == ticket.priority
                                ? unstarted == 0 || starting + unstarted <= kMaxStartingTasks
                                : starting + unstarted == 0;
      if (other != &ticket && (!is_short || tasks + other->tasks.size() > kMaxBatchTasks)) continue;
      tasks += other->tasks.size();
      starting += unstarted;
      other->in_step = true;
      other->carried = other != &ticket;
      batch.push_back(other);
    }
  }
  return batch;
}

void Scheduler::end_step(std::span<Ticket* const> batch) {
  const std::scoped_lock lock(mutex_);
  charge();
  for (Ticket* ticket : batch) {
    ticket->in_step = ticket->carried = false;
    if (ticket->failure || ticket->leaving || std::ranges::any_of(ticket->tasks, &Task::done)) {
      remove(*ticket);
      ticket->changed.notify_one();
    }
  }
  if (!holder_) dispatch();
}

// Books the time since the last booking to the holder.
void Scheduler::charge() {
  const Clock::time_point now = Clock::now();
  const double seconds = seconds_between(charged_, now);
  charged_ = now;
  if (!holder_) return;
  shares_.charge(holder_->priority, seconds);
  holder_->seconds += seconds;
  Queue& queue = queues_[holder_->priority];
  if (std::ranges::any_of(queue.tickets, is_decoding)) {
    queue.step_seconds += is_decoding(holder_) ? seconds : -kWaitShare * seconds;
  } else {
    queue.step_seconds = 0;
  }
}

void Scheduler::enqueue(Ticket& ticket) {
  std::list<Ticket*>& tickets = queues_[ticket.priority].tickets;
  const auto decoders =
      is_decoding(&ticket) ? std::ranges::find_if(tickets, is_decoding) : tickets.end();
  tickets.insert(std::find_if_not(decoders, tickets.end(), is_decoding), &ticket);
  ticket.queued = true;
  ticket.seconds = 0;
  shares_.activate(ticket.priority);
}

void Scheduler::remove(Ticket& ticket) {
  std::list<Ticket*>& tickets = queues_[ticket.priority].tickets;
  tickets.remove(&ticket);
  if (tickets.empty()) shares_.deactivate(ticket.priority);
  if (holder_ == &ticket) holder_ = nullptr;
  ticket.queued = false;
  ticket.tasks = {};
}

// Sends the holder to the back if its turn is used up, with the other decoders if it is one.
void Scheduler::rotate(Ticket& ticket) {
  Queue& queue = queues_[ticket.priority];
  double& used = is_decoding(&ticket) ? queue.step_seconds : ticket.seconds;
  if (used < kTurnSeconds) return;
  used = 0;
  std::list<Ticket*>& tickets = queue.tickets;
  const auto end = is_decoding(&ticket) ? std::ranges::find_if_not(tickets, is_decoding)
                                        : std::next(tickets.begin());
  if (end != tickets.end()) tickets.splice(tickets.end(), tickets, tickets.begin(), end);
}

// Only the holder calls this, or anyone while there is none.
void Scheduler::dispatch() {
  const std::optional<Priority> priority =
      shares_.next(holder_ ? std::optional(holder_->priority) : std::nullopt);
  Ticket* next = priority ? queues_[*priority].tickets.front() : nullptr;
  if (next && next != holder_) next->changed.notify_one();
  holder_ = next;
}

void Scheduler::wait(Ticket& ticket, std::unique_lock<std::mutex>& lock, const Poll& poll) {
  if (!holder_ || holder_ == &ticket) dispatch();
  const auto is_over = [&] { return holder_ == &ticket || !ticket.queued; };
  std::optional<Stage> stage;
  if (profiler_ && !is_over()) stage.emplace(*profiler_, "waiting");
  while (!ticket.changed.wait_for(lock, kWakeInterval, is_over)) {
    lock.unlock();
    poll();
    lock.lock();
  }
}

}  // namespace harken
