#pragma once

// What the operating system knows of this process. Only Linux tells the last two; elsewhere they
// are 0.

namespace harken {

double thread_cpu_seconds();
// Summed over its living threads: the time for which they were ready to run, but had no CPU.
double cpu_wait_seconds();
double resident_bytes();

}  // namespace harken
