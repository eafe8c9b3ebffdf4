// One end of an ordered, two-way stream of frames: the part of a link that runs once a call.
//
// It has a queue pair's shape. The sender fills a registered buffer and posts it; the receiver polls,
// reads the frame where it landed, and hands the buffer back. One thread uses an end at a time.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>

#include "link/clock.hpp"
#include "wire/types.hpp"

namespace qpulink {

// The peer broke the protocol.
struct LinkFault : std::runtime_error {
  using runtime_error::runtime_error;
};

// The peer is gone. Only a wait throws it.
struct PeerFault : LinkFault {
  using LinkFault::LinkFault;
};

enum class Event { nothing, frame, room, frame_or_room };

// Whether a wait keeps a core busy so as to answer at once, or sleeps from the start.
enum class Urgency { spin, sleep };

class Channel {
 public:
  virtual ~Channel() = default;

  // If the peer is someone else's, the longest frame that it takes. It knows none of our additions to the
  // frames.
  virtual std::optional<size_t> foreign_capacity() const { return std::nullopt; }

  // Whether posting is only a store, and takes no time to speak of.
  virtual bool is_memory() const { return false; }

  // The buffer for the next frame, or an empty span while the peer is behind.
  virtual std::span<std::byte> reserve() = 0;
  virtual void post(size_t size) = 0;
  // Makes sure that the peer learns of all that was posted. A wait that lasts does so too.
  virtual void flush() = 0;

  // The oldest frame, which stays valid until it is consumed.
  virtual std::optional<Bytes> poll() = 0;
  virtual void consume() = 0;

  // False if the time ran out first, or the wait was interrupted. Even with no time, it may spin briefly.
  virtual bool wait(Event event, Nanoseconds timeout, Urgency urgency) = 0;
  // Ends the current wait, or else the next that lasts. Any thread may call it.
  virtual void interrupt() = 0;
};

}  // namespace qpulink
