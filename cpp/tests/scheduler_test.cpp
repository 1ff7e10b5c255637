#include "model/scheduler.h"

#include <doctest/doctest.h>

#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "error.h"

namespace harken {
namespace {

TEST_SUITE_BEGIN("threads");

TEST_CASE("only one call works at a time, and every call gets its turns") {
  Scheduler scheduler;
  std::atomic<int> working = 0;
  std::atomic<int> overlaps = 0;
  int units = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      Call call(scheduler, i == 0, {});
      for (int unit = 0; unit < 200; ++unit) {
        call.checkpoint();
        overlaps += working++;
        ++units;
        std::this_thread::yield();
        --working;
        if (unit % 7 == 0) call.pause();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(overlaps == 0);
  CHECK(units == 800);
}

TEST_CASE("an urgent call goes before the one at work and before those that waited longer") {
  Scheduler scheduler;
  std::string order;
  Call running(scheduler, false, {});
  running.checkpoint();

  // A call polls once before it joins the line, and then while it waits there.
  const auto queue_up = [&](bool urgent, char name) {
    auto waiting = std::make_shared<std::latch>(1);
    std::thread thread([&, urgent, name, waiting] {
      int polls = 0;
      Call call(scheduler, urgent, [&] {
        if (++polls == 2) waiting->count_down();
      });
      call.checkpoint();
      order += name;
    });
    waiting->wait();
    return thread;
  };
  std::thread ordinary = queue_up(false, 'o');
  std::thread urgent = queue_up(true, 'u');
  running.checkpoint();
  order += 'r';
  running.pause();
  ordinary.join();
  urgent.join();
  CHECK(order == "uor");
}

TEST_CASE("a waiting call can be cancelled, and leaves the line") {
  Scheduler scheduler;
  Call running(scheduler, false, {});
  running.checkpoint();
  int polls = 0;
  Call waiting(scheduler, true, [&polls] {
    if (++polls == 2) throw Error(ErrorKind::cancelled, "stop");
  });
  CHECK_THROWS_WITH(waiting.checkpoint(), "stop");
  CHECK_NOTHROW(running.checkpoint());
  scheduler.close();
  CHECK_THROWS_WITH(running.checkpoint(), "the model was closed");
}

TEST_SUITE_END();

}  // namespace
}  // namespace harken
