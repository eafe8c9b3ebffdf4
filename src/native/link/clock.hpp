// Real time: the monotonic clock for waiting, and a cheaper counter for timing each call.
#pragma once

#include <chrono>
#include <cstdint>

namespace qpulink {

using Nanoseconds = int64_t;
inline constexpr Nanoseconds kMicrosecond = 1'000, kMillisecond = 1'000'000, kSecond = 1'000'000'000;

inline Nanoseconds now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

#if defined(__x86_64__)
inline int64_t ticks() { return int64_t(__builtin_ia32_rdtsc()); }
inline void relax() { __builtin_ia32_pause(); }
inline void prefetch_to_write(const void* line) { asm volatile("prefetchw (%0)" ::"r"(line)); }
#else
inline int64_t ticks() { return now(); }
inline void relax() { asm volatile("yield"); }
inline void prefetch_to_write(const void* line) { __builtin_prefetch(line, 1); }
#endif

// Measured once, over a millisecond.
inline double nanoseconds_per_tick() {
  struct Reading {
    Nanoseconds time;
    int64_t count, uncertainty;
  };
  static constexpr auto read_both = [] {
    Reading best{0, 0, INT64_MAX};
    for (int attempt = 0; attempt < 8; attempt++) {  // an interrupt may fall between the two clocks
      int64_t before = ticks(), time = now(), after = ticks();
      if (after - before < best.uncertainty) best = {time, before, after - before};
    }
    return best;
  };
  static const double rate = [] {
    Reading first = read_both();
    while (now() - first.time < kMillisecond) relax();
    Reading last = read_both();
    return double(last.time - first.time) / double(last.count - first.count);
  }();
  return rate;
}

}  // namespace qpulink
