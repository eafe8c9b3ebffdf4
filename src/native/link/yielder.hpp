// How a waiting thread shares its core: it spins, then yields, and at last sleeps.
#pragma once

#include <sched.h>

#include "link/clock.hpp"

namespace qpulink {

class Yielder {
 public:
  static constexpr Nanoseconds kYieldAfter = 20 * kMicrosecond, kSleepAfter = 20 * kMillisecond;

  // A slow yield gave the core to a stranger. A sleeper gets it back sooner, so for a while it should sleep.
  bool is_crowded(Nanoseconds time) const { return time < crowded_until_; }

  void yield(Nanoseconds time) {
    sched_yield();
    if (Nanoseconds after = now(); after - time > kSlowYield) crowded_until_ = after + kCrowdedFor;
  }

 private:
  static constexpr Nanoseconds kSlowYield = 500 * kMicrosecond, kCrowdedFor = 20 * kMillisecond;

  Nanoseconds crowded_until_ = 0;
};

}  // namespace qpulink
