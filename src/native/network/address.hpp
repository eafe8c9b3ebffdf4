// An IPv4 address and a UDP port, as plain numbers.
#pragma once

#include <cstdint>

namespace qpulink {

struct Address {
  uint32_t host;
  uint16_t port;

  bool operator==(const Address&) const = default;
};

}  // namespace qpulink
