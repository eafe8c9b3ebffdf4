// What happened on a link. Python reads the names from the extension module.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace qpulink {

// clang-format off
#define QPULINK_COUNTERS(X) \
  X(sent) X(received) X(retransmitted) X(probes) X(duplicates) X(out_of_order) X(corrupt) X(strangers) \
  X(refused) X(injected)
// clang-format on

#define QPULINK_ROW(name) name,
enum class Counter { QPULINK_COUNTERS(QPULINK_ROW) };
#undef QPULINK_ROW
#define QPULINK_ROW(name) std::string_view{#name},
inline constexpr std::array kCounters{QPULINK_COUNTERS(QPULINK_ROW)};
#undef QPULINK_ROW

// Shared by the ports and channels at one end of a link.
class Counters {
 public:
  void add(Counter counter) { values_[size_t(counter)].fetch_add(1, std::memory_order_relaxed); }
  uint64_t operator[](Counter counter) const { return values_[size_t(counter)]; }

 private:
  std::array<std::atomic<uint64_t>, kCounters.size()> values_{};
};

}  // namespace qpulink
