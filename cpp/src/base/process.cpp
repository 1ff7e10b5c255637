#include "base/process.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <unistd.h>

#include <ctime>
#endif

#include <filesystem>
#include <fstream>

namespace harken {

double thread_cpu_seconds() {
#ifdef _WIN32
  FILETIME created, exited, kernel, user;
  GetThreadTimes(GetCurrentThread(), &created, &exited, &kernel, &user);
  const auto ticks = [](FILETIME time) {
    return time.dwHighDateTime * 0x1p32 + time.dwLowDateTime;
  };
  return (ticks(kernel) + ticks(user)) * 1e-7;
#else
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
#endif
}

double cpu_wait_seconds() {
  double total = 0;
  std::error_code failure;
  for (std::filesystem::directory_iterator task("/proc/self/task", failure), end;
       !failure && task != end; task.increment(failure)) {
    double running = 0;
    double waiting = 0;
    if (std::ifstream(task->path() / "schedstat") >> running >> waiting) total += waiting * 1e-9;
  }
  return total;
}

double resident_bytes() {
#ifdef __linux__
  double size = 0;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
#else
  return 0;
#endif
}

}  // namespace harken
