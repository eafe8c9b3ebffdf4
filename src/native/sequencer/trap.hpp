// A fault of the running kernel. The launch reports it with the instruction that caused it.
#pragma once

#include <stdexcept>
#include <string>

namespace qpulink {

struct Trap : std::runtime_error {
  using runtime_error::runtime_error;
};

[[noreturn, gnu::cold]] inline void trap(const char* message) { throw Trap(message); }
[[noreturn, gnu::cold]] inline void trap(const std::string& message) { throw Trap(message); }

}  // namespace qpulink
