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

  // True if another thread ran meanwhile.
  bool yield(Nanoseconds time) {
    sched_yield();
    Nanoseconds after = now();
    if (after - time > kSlowYield) crowded_until_ = after + kCrowdedFor;
    return after - time > kLoneYield;
  }

  // The scheduler takes milliseconds to part two threads that yield to each other. So the controller, whose
  // affinity is nobody else's business, moves itself to another core.
  static inline bool may_move = false;

  bool step_aside(Nanoseconds time) {
    if (!may_move || time < next_move_) return false;
    next_move_ = time + kBetweenMoves;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return false;
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    bool moved = sched_setaffinity(0, sizeof others, &others) == 0;
    sched_setaffinity(0, sizeof allowed, &allowed);
    return moved;
  }

 private:
  static constexpr Nanoseconds kSlowYield = 500 * kMicrosecond, kCrowdedFor = 20 * kMillisecond;
  static constexpr Nanoseconds kLoneYield = 10 * kMicrosecond, kBetweenMoves = 200 * kMicrosecond;

  Nanoseconds crowded_until_ = 0, next_move_ = 0;
};

}  // namespace qpulink
