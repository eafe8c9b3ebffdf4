// What the channels over a port share: how they wait, and how they end.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "link/channel.hpp"
#include "link/yielder.hpp"
#include "network/counters.hpp"
#include "network/descriptor.hpp"
#include "network/port.hpp"

namespace qpulink {

class PortChannel : public Channel {
 public:
  bool wait(Event event, Nanoseconds timeout, Urgency urgency) final {
    Nanoseconds start = now();
    for (Nanoseconds time = start; !look(event, time, urgency); time = now()) {
      Nanoseconds waited = time - start;
      if (urgency == Urgency::spin && waited < Yielder::kYieldAfter) continue;
      if (waited >= timeout || interrupted_.exchange(false)) return false;
      if (urgency == Urgency::sleep || waited > Yielder::kSleepAfter || yielder_.is_crowded(time))
        sleep(event, timeout - waited);
      else if (yielder_.yield(time) &&
               look(event, time, urgency))  // then it was the peer that ran, on this core
        yielder_.step_aside(time);
    }
    return true;
  }

  void interrupt() final {
    interrupted_ = true;
    sleeper_.ring();
  }

  // Lets go of the port. Any thread may call it, and every wait then throws a PeerFault.
  virtual void close() = 0;
  virtual bool is_lost() = 0;

 protected:
  PortChannel(std::shared_ptr<Port> port, std::shared_ptr<Counters> counters)
      : port_(std::move(port)), counters_(std::move(counters)) {}

  // Whether the event has come. Throws a PeerFault if it never will.
  virtual bool look(Event event, Nanoseconds time, Urgency urgency) = 0;
  virtual void sleep(Event event, Nanoseconds timeout) = 0;

  std::mutex mutex_;
  std::shared_ptr<Port> port_;  // none once it is closed
  std::shared_ptr<Counters> counters_;
  Bell sleeper_;

 private:
  Yielder yielder_;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace qpulink
