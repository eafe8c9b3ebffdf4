// The layout of a shared-memory channel. It holds no pointers, so anything that maps it can poll it.
// Zeroed memory is an empty ring.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace qpulink {

inline constexpr uint32_t kSlotCount = 256;
inline constexpr uint32_t kFrameCapacity = 256;

// The flag shares a cache line with the header and 32 bytes of payload, so a small call moves one line.
struct alignas(64) Slot {
  std::atomic<uint32_t> number;  // of the frame that it holds, counted from 1
  std::atomic<uint32_t> size;
  std::byte frame[kFrameCapacity];
};

// What one end owns. Fields that change at different rates are kept on different lines.
struct Inbox {
  alignas(128) std::atomic<uint32_t> asleep;  // a futex
  std::atomic<int32_t> cpu;                   // where the owner last waited
  alignas(128) std::atomic<uint32_t> consumed;
  alignas(128) Slot slots[kSlotCount];
};

struct Ring {
  Inbox host, controller;
};

}  // namespace qpulink
