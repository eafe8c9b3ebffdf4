// One end of a connection that carries whole messages, and may lose, repeat or reorder them.
// One thread uses it at a time.
#pragma once

#include <optional>

#include "wire/types.hpp"

namespace qpulink {

class Port {
 public:
  static constexpr size_t kBatch = 16;  // messages that are worth one system call

  virtual ~Port() = default;

  // Copies a message for sending. It leaves at the next flush, or sooner. If there is no room, it is lost.
  virtual void send(Bytes message) = 0;
  virtual void flush() = 0;
  // For an owner with time to spare: does ahead what it can of the next send, which may then be lost.
  virtual void prepare() {}

  // Never blocks. The message lasts until the next call, though a peer may overwrite it meanwhile.
  virtual std::optional<Bytes> receive() = 0;
  // A descriptor that becomes readable if a message comes after `receive` has next found none.
  virtual int arm() = 0;
};

// Slots in registered memory. A message is written to the start of one, whose number is the immediate.
struct SlotRing {
  uint64_t address;
  uint32_t rkey, slots, slot_size;

  // A Holoscan Sensor Bridge keeps a sequence number in the other bits.
  static uint32_t slot_of(uint32_t immediate) { return immediate & 0xFFF; }
};

}  // namespace qpulink
