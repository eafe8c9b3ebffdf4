// A UC queue pair on an RDMA card, which pyverbs has set up. This only posts and polls.
//
// Those verbs are inline functions, so nothing is linked, and a build without their header leaves this out.
#pragma once

#if !defined(QPULINK_WITHOUT_VERBS) && __has_include(<infiniband/verbs.h>)
#define QPULINK_HAS_VERBS

#include <infiniband/verbs.h>

#include <array>
#include <memory>

#include "network/counters.hpp"
#include "network/port.hpp"

namespace qpulink {

// The queue pair and the memory are borrowed until `close`. If the queue pair fails, the port falls silent.
class VerbsPort final : public Port {
 public:
  // Registered memory, in slots.
  struct Buffers {
    uintptr_t address;
    uint32_t lkey, slots, slot_size;

    std::byte* slot(size_t index) const { return reinterpret_cast<std::byte*>(address) + index * slot_size; }
  };

  struct Memory {
    Buffers ring;      // the peer's WRITEs land here
    Buffers receives;  // and its SENDs here, one slot for each entry of the receive queue
    Buffers sends;     // one slot for each entry of the send queue, and more than a batch
  };

  // Only the receives' completion queue has a channel. With no ring to write to, messages leave as SENDs.
  VerbsPort(ibv_qp* qp, Memory memory, uint32_t longest_inline, std::optional<SlotRing> peer_ring,
            std::shared_ptr<Counters> counters);

  void send(Bytes message) override;
  void flush() override;
  std::optional<Bytes> receive() override;
  int arm() override;

  void close() { has_stopped_ = true; }

 private:
  bool has_room() const { return queued_ - completed_ < memory_.sends.slots; }
  void collect_sends();
  void post_receive(uint64_t index);
  std::optional<Bytes> message_of(const ibv_wc& completion) const;
  void fail();

  ibv_qp* qp_;
  Memory memory_;
  uint32_t longest_inline_;
  std::optional<SlotRing> peer_ring_;
  std::shared_ptr<Counters> counters_;
  decltype(&ibv_get_cq_event) get_event_;
  decltype(&ibv_ack_cq_events) acknowledge_events_;
  bool has_stopped_ = false;

  std::array<ibv_send_wr, kBatch> requests_;
  std::array<ibv_sge, kBatch> pieces_;
  uint64_t queued_ = 0, posted_ = 0, completed_ = 0;  // messages so far

  std::optional<uint64_t> lent_;  // the receive that the last message used up
};

}  // namespace qpulink

#endif
