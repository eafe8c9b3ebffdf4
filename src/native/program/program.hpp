// A binary program, parsed and verified. The format is in docs/architecture.md.
#pragma once

#include <stdexcept>

#include "program/instructions.hpp"

namespace qpulink {

struct ProgramFault : std::runtime_error {
  using runtime_error::runtime_error;
};

struct CallEntry {
  uint32_t function_id;
  Signature signature;
};

// Once one exists, every register, jump, group, call and mode in it is in range, and control cannot run off
// its end. What registers hold is checked as it runs.
class Program {
 public:
  explicit Program(Bytes code);  // throws a ProgramFault

  std::span<const uint32_t> group(uint32_t offset) const {
    return {groups.data() + offset + 1, groups[offset]};
  }
  size_t register_count() const { return constants.size() + variable_count; }

  // The registers are the constants, which are never written, then the parameters, then the rest.
  uint32_t variable_count = 0;
  Signature signature;
  std::vector<Word> constants;
  std::vector<std::vector<Word>> lists;
  std::vector<CallEntry> calls;
  std::vector<std::string> messages;
  std::vector<uint32_t> groups;
  std::vector<Instruction> instructions;

 private:
  void verify() const;
  void verify_operand(char kind, uint32_t operand) const;
  void verify_counts(const Instruction& instruction) const;
};

}  // namespace qpulink
