#include <doctest/doctest.h>

#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "engine/fair_share.h"
#include "engine/scheduler.h"
#include "families/whisper/tools/teacher_forcing.h"
#include "support.h"

namespace harken {
namespace {

TEST_SUITE_BEGIN("threads");

// The seconds that each priority gets, if work is handed out in slices of 10 ms.
std::array<double, kPriorities> run_for(FairShare& shares, double seconds) {
  constexpr double kSlice = 0.01;
  std::array<double, kPriorities> used{};
  std::optional<Priority> running;
  for (int slice = 0; slice * kSlice < seconds; ++slice) {
    running = shares.next(running);
    const Priority priority = running.value_or(kPriorities);
    REQUIRE(priority != kPriorities);
    shares.charge(priority, kSlice);
    used[priority] += kSlice;
  }
  return used;
}

TEST_CASE("bulk work keeps a quarter of the time beside live work that never ends") {
  FairShare shares;
  shares.activate(kLive);
  shares.activate(kBulk);
  CHECK(run_for(shares, 100)[kBulk] == doctest::Approx(25).epsilon(0.02));
}

TEST_CASE("brief urgent work is not interrupted, however long bulk work has run") {
  FairShare shares;
  shares.activate(kBulk);
  run_for(shares, 100);
  shares.activate(kUrgent);
  CHECK(run_for(shares, 0.9)[kBulk] == 0);
  CHECK(run_for(shares, 3)[kBulk] > 0.5);
}

TEST_CASE("a priority saves up no time while it is idle") {
  FairShare shares;
  shares.activate(kLive);
  run_for(shares, 100);
  shares.activate(kBulk);
  CHECK(run_for(shares, 1)[kLive] > 0.6);
}

TEST_CASE("only one call works at a time, and every call gets its turns") {
  Scheduler scheduler;
  std::atomic<int> working = 0;
  std::atomic<int> overlaps = 0;
  int units = 0;
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] {
      Scheduler::Ticket ticket;
      ticket.priority = static_cast<Priority>(i % kPriorities);
      for (int unit = 0; unit < 200; ++unit) {
        scheduler.take_turn(ticket, false, [] {});
        overlaps += working++;
        ++units;
        std::this_thread::yield();
        --working;
        if (unit % 7 == 0) scheduler.leave(ticket);
      }
      scheduler.leave(ticket);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(overlaps == 0);
  CHECK(units == 1200);
}

TEST_CASE("an urgent call goes before the one at work and before those that waited longer") {
  Scheduler scheduler;
  std::string order;
  Scheduler::Ticket running;
  scheduler.take_turn(running, false, [] {});

  const auto queue_up = [&](Priority priority, char name) {
    auto waiting = std::make_shared<std::latch>(1);
    std::thread thread([&, priority, name, waiting] {
      int polls = 0;
      Scheduler::Ticket ticket;
      ticket.priority = priority;
      scheduler.take_turn(ticket, false, [&] {
        if (++polls == 1) waiting->count_down();
      });
      order += name;
      scheduler.leave(ticket);
    });
    waiting->wait();
    return thread;
  };
  std::thread ordinary = queue_up(kBulk, 'o');
  std::thread urgent = queue_up(kUrgent, 'u');
  scheduler.take_turn(running, false, [] {});
  order += 'r';
  scheduler.leave(running);
  ordinary.join();
  urgent.join();
  CHECK(order == "uor");
}

TEST_CASE("a waiting call can be cancelled, and leaves the queue") {
  Scheduler scheduler;
  Scheduler::Ticket running;
  Scheduler::Ticket waiting;
  waiting.priority = kUrgent;
  const Scheduler::Poll cancel = [] { throw Error(ErrorKind::cancelled, "stop"); };
  scheduler.take_turn(running, false, cancel);
  CHECK_THROWS_WITH(scheduler.take_turn(waiting, false, cancel), "stop");
  scheduler.leave(waiting);
  CHECK_NOTHROW(scheduler.take_turn(running, false, cancel));
}

// The scheduler only asks a task whether it is done.
struct IdleTask final : Task {
  Engine& engine() const override { throw std::logic_error("never stepped"); }
  bool is_started = true;
  bool is_done = false;

  const EncodedAudio& audio() const override { throw std::logic_error("no audio"); }
  bool started() const override { return is_started; }
  bool done() const override { return is_done; }
  void add_rows(std::vector<StepRow>& /*rows*/) override {}
  void advance(StepOutput /*output*/) override {}
};

struct Caller {
  IdleTask task;
  std::array<Task*, 1> tasks{&task};
  Scheduler::Ticket ticket;
};

TEST_CASE("a step batches the tasks of all waiting calls, and each returns when its own are done") {
  Scheduler scheduler;
  std::array<Caller, 3> callers;
  for (Caller& caller : callers) scheduler.submit(caller.ticket, caller.tasks);
  const Scheduler::Poll never_waits = [] { throw std::logic_error("it waited"); };

  const std::vector<Scheduler::Ticket*> batch =
      scheduler.begin_step(callers[0].ticket, never_waits);
  CHECK(batch.size() == 3);
  callers[1].task.is_done = true;
  callers[2].ticket.failure = std::make_exception_ptr(std::runtime_error("its own fault"));
  scheduler.end_step(batch);

  CHECK(scheduler.begin_step(callers[1].ticket, never_waits).empty());
  CHECK(scheduler.begin_step(callers[2].ticket, never_waits).empty());
  CHECK(scheduler.begin_step(callers[0].ticket, never_waits).size() == 1);
  CHECK(!callers[0].ticket.failure);
}

TEST_CASE("a step for live work does not include bulk tasks") {
  Scheduler scheduler;
  Caller live;
  Caller bulk;
  live.ticket.priority = kLive;
  scheduler.submit(live.ticket, live.tasks);
  scheduler.submit(bulk.ticket, bulk.tasks);
  CHECK(scheduler.begin_step(live.ticket, [] {}) == std::vector{&live.ticket});
}

TEST_CASE("a step takes few tasks that are only starting") {
  Scheduler scheduler;
  std::array<Caller, 12> callers;
  for (Caller& caller : callers) {
    caller.task.is_started = &caller == &callers.back();
    scheduler.submit(caller.ticket, caller.tasks);
  }
  const std::vector<Scheduler::Ticket*> batch = scheduler.begin_step(callers[0].ticket, [] {});
  CHECK(batch.size() == 9);
  CHECK(batch.back() == &callers.back().ticket);
}

// Feeds the start token again and again, and throws at its third step.
class FailingTask final : public Task {
 public:
  FailingTask(Engine& engine, std::shared_ptr<const EncodedAudio> audio)
      : engine_(engine),
        audio_(std::move(audio)),
        slot_(engine.backend().open_slot(audio_)),
        token_(whisper_bundle(engine).vocabulary().start) {}

  Engine& engine() const override { return engine_; }
  const EncodedAudio& audio() const override { return *audio_; }
  bool started() const override { return steps_ > 0; }
  bool done() const override { return false; }
  void add_rows(std::vector<StepRow>& rows) override {
    rows.push_back({.slot = slot_.get(), .token = token_});
  }
  void advance(StepOutput /*output*/) override {
    if (++steps_ == 3) throw Error(ErrorKind::runtime, "its own fault");
  }

 private:
  Engine& engine_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::unique_ptr<Slot> slot_;
  int token_;
  int steps_ = 0;
};

TEST_CASE("calls that fail or are cancelled in shared steps leave the others' tokens alone") {
  const auto model = testing::open_tiny("int8", 1);
  Engine& engine = model->engine();
  const auto audio = [&] {
    Call call(engine, kBulk);
    return encode_window(call, testing::clip("a"), true);
  }();
  const auto decode = [&](Priority priority, std::function<void()> poll) {
    Call call(engine, priority, std::move(poll));
    return decode_plainly(engine, audio, plain_prompt(whisper_bundle(engine), "en"), call)
        .logprob_sum;
  };
  const double expected = decode(kBulk, {});

  std::atomic<int> running = 3;
  std::atomic<int> wrong = 0;
  std::atomic<int> failed = 0;
  std::vector<std::thread> threads;
  for (const Priority priority : {kLive, kBulk, kBulk}) {
    threads.emplace_back([&, priority] {
      for (int round = 0; round < 4; ++round) wrong += decode(priority, {}) != expected;
      --running;
    });
  }
  const auto keep_failing = [&](const std::function<void()>& work) {
    do {
      try {
        work();
      } catch (const Error&) {
        ++failed;
      }
    } while (running > 0);
  };
  threads.emplace_back(keep_failing, [&] {
    FailingTask task(engine, audio);
    Call(engine, kBulk).decode(task);
  });
  threads.emplace_back(keep_failing, [&] {
    Call call(engine, kBulk, [polls = 0]() mutable {
      if (++polls == 2) throw Error(ErrorKind::cancelled, "stop");
    });
    for (;;) decode_plainly(engine, audio, plain_prompt(whisper_bundle(engine), "en"), call);
  });
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
  CHECK(failed >= 2);
}

TEST_SUITE_END();

}  // namespace
}  // namespace harken
