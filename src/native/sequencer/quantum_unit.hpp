// Between a kernel's qubits and the QPU: gives them physical indices, applies the controls and adjoints that
// are in force, and puts each operation on the timeline.
#pragma once

#include "qpu/qpu.hpp"
#include "sequencer/timeline.hpp"

namespace qpulink {

class QuantumUnit {
 public:
  QuantumUnit(Qpu& qpu, Durations durations, uint64_t memory)
      : qpu_(qpu), durations_(durations), tape_limit_(memory / 4 / sizeof(Step)) {}

  // Traps unless this many more qubits fit.
  void require_room(int64_t count) const;
  Word allocate();
  void release(Word qubit);

  // The physical index of a qubit that is still allocated.
  uint32_t index_of(Word qubit) const {
    uint32_t index = qubit & kIndexMask;
    if (index >= state_.owners.size() || state_.owners[index] != qubit || !qubit) refuse_qubit(qubit);
    return index;
  }

  void open_controls() { state_.control_groups.push_back(state_.controls.size()); }
  void add_control(Word qubit, bool on_one) { state_.controls.push_back({index_of(qubit), on_one}); }
  void close_controls();
  void begin_adjoint();
  void end_adjoint();

  // The operation's controls are those that are open.
  void apply(GateOperation operation);
  void delay(std::vector<uint32_t> qubits, Nanoseconds duration);
  void delay_all(Nanoseconds duration);
  bool measure(Word qubit);
  void reset(Word qubit);

  Timeline& timeline() { return state_.timeline; }
  int64_t cost() const { return qpu_.cost(); }

  // An adjoint that has ended is played a step at a time, so that a long one can be cancelled.
  bool is_replaying() const { return !tape_.empty() && adjoint_starts_.empty(); }
  void replay_step();

  void checkpoint();
  void rewind();

 private:
  // A qubit's word is its tag, a serial number that tells it from the index's earlier owners, and the index.
  static constexpr int kIndexBits = 20;
  static constexpr Word kIndexMask = (1 << kIndexBits) - 1;

  // What a shot starts from.
  struct State {
    std::vector<Word> owners;  // by physical index; 0 where it is free
    uint32_t allocated = 0;
    Word serial = 0;
    std::vector<Control> controls;
    std::vector<size_t> control_groups;
    Timeline timeline;
  };

  // A recorded gate, or else a delay.
  struct Step {
    std::optional<GateOperation> gate;
    std::vector<Control> controls;
    std::vector<uint32_t> idlers;
    Nanoseconds duration;
  };

  [[noreturn]] static void refuse_qubit(Word qubit);
  void require_plain(const char* action) const;
  void record(Step step);
  void play(const GateOperation& operation);

  Qpu& qpu_;
  Durations durations_;
  State state_, saved_;
  std::vector<uint32_t> involved_;
  std::vector<Step> tape_;  // played from its end
  std::vector<size_t> adjoint_starts_;
  size_t tape_limit_;
};

}  // namespace qpulink
