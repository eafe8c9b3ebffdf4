#include "network/verbs_port.hpp"

#ifdef QPULINK_HAS_VERBS

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <string>
#include <utility>

#include "link/channel.hpp"

namespace qpulink {
namespace {

// From the copy of the library that pyverbs has loaded, and keeps loaded.
template <class Function>
Function loaded(const char* name) {
  void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* function = library ? dlsym(library, name) : nullptr;
  if (library) dlclose(library);
  if (!function) throw LinkFault(std::string("pyverbs has loaded no libibverbs that has ") + name);
  return reinterpret_cast<Function>(function);
}

}  // namespace

VerbsPort::VerbsPort(ibv_qp* qp, Memory memory, uint32_t longest_inline, std::optional<SlotRing> peer_ring,
                     std::shared_ptr<Counters> counters)
    : qp_(qp),
      memory_(memory),
      longest_inline_(longest_inline),
      peer_ring_(peer_ring),
      counters_(std::move(counters)),
      get_event_(loaded<decltype(get_event_)>("ibv_get_cq_event")),
      acknowledge_events_(loaded<decltype(acknowledge_events_)>("ibv_ack_cq_events")) {
  if (!qp->recv_cq->channel || memory.sends.slots <= kBatch)
    throw std::invalid_argument("a verbs port needs a completion channel, and room for more than a batch");
  int events = qp->recv_cq->channel->fd;
  fcntl(events, F_SETFL, fcntl(events, F_GETFL) | O_NONBLOCK);
  for (uint32_t index = 0; index < memory.receives.slots; index++) post_receive(index);
  if (has_stopped_) throw LinkFault("the card refused to post receives");
}

void VerbsPort::send(Bytes message) {
  if (message.size() > memory_.sends.slot_size || (peer_ring_ && message.size() > peer_ring_->slot_size))
    return counters_->add(Counter::refused);
  if (!has_room()) collect_sends();
  if (has_stopped_ || !has_room()) return;

  std::byte* slot = memory_.sends.slot(queued_ % memory_.sends.slots);
  std::ranges::copy(message, slot);
  size_t place = queued_ - posted_;
  pieces_[place] = {reinterpret_cast<uintptr_t>(slot), uint32_t(message.size()), memory_.sends.lkey};

  ibv_send_wr& request = requests_[place] = {};
  if (place) requests_[place - 1].next = &request;
  request.sg_list = &pieces_[place];
  request.num_sge = !message.empty();  // to some cards, a length of 0 means 2 GiB
  request.opcode = peer_ring_ ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND;
  if (peer_ring_) {
    uint64_t peer_slot = queued_ % peer_ring_->slots;
    request.imm_data = htonl(uint32_t(peer_slot));
    request.wr.rdma.remote_addr = peer_ring_->address + peer_slot * peer_ring_->slot_size;
    request.wr.rdma.rkey = peer_ring_->rkey;
  }
  if (message.size() <= longest_inline_) request.send_flags |= IBV_SEND_INLINE;
  // Sends complete in order, so one completion speaks for all before it.
  request.wr_id = ++queued_;
  if (queued_ % kBatch == 0) request.send_flags |= IBV_SEND_SIGNALED;
  if (place + 1 == kBatch) flush();
}

void VerbsPort::flush() {
  if (has_stopped_ || posted_ == queued_) return;
  posted_ = queued_;
  if (ibv_send_wr* refused; ibv_post_send(qp_, requests_.data(), &refused) != 0) return fail();
  collect_sends();  // now, while the messages travel
}

std::optional<Bytes> VerbsPort::receive() {
  // Bounded, so that a flood of bad messages cannot hold the caller. No more can have been waiting.
  for (uint32_t i = 0; i < memory_.receives.slots && !has_stopped_; i++) {
    if (lent_) post_receive(*std::exchange(lent_, std::nullopt));
    ibv_wc completion;
    int count = ibv_poll_cq(qp_->recv_cq, 1, &completion);
    if (count == 0) break;
    if (count < 0 || completion.status != IBV_WC_SUCCESS) {
      fail();
      break;
    }
    lent_ = completion.wr_id;
    if (std::optional<Bytes> message = message_of(completion)) return message;
    counters_->add(Counter::refused);
  }
  return std::nullopt;
}

int VerbsPort::arm() {
  if (has_stopped_) return -1;  // which `poll` ignores
  // Reading the descriptor would not do: some drivers must see each event before they can ask for the next.
  ibv_cq* queue;
  void* context;
  while (get_event_(qp_->recv_cq->channel, &queue, &context) == 0) acknowledge_events_(queue, 1);
  if (ibv_req_notify_cq(qp_->recv_cq, 0) != 0) fail();
  return qp_->recv_cq->channel->fd;
}

void VerbsPort::collect_sends() {
  ibv_wc completion;
  while (!has_stopped_ && posted_ - completed_ >= kBatch) {
    int count = ibv_poll_cq(qp_->send_cq, 1, &completion);
    if (count == 0) return;
    if (count < 0 || completion.status != IBV_WC_SUCCESS) return fail();
    completed_ = completion.wr_id;
  }
}

void VerbsPort::post_receive(uint64_t index) {
  const Buffers& buffers = memory_.receives;
  ibv_sge piece{reinterpret_cast<uintptr_t>(buffers.slot(index)), buffers.slot_size, buffers.lkey};
  ibv_recv_wr request{index, nullptr, &piece, 1}, *refused;
  if (ibv_post_recv(qp_, &request, &refused) != 0) fail();
}

// The card has checked the key and the ring's bounds, but the immediate is only the peer's word.
std::optional<Bytes> VerbsPort::message_of(const ibv_wc& completion) const {
  bool is_write = completion.opcode == IBV_WC_RECV_RDMA_WITH_IMM;
  const Buffers& buffers = is_write ? memory_.ring : memory_.receives;
  uint64_t slot = is_write ? SlotRing::slot_of(ntohl(completion.imm_data)) : completion.wr_id;
  if (slot >= buffers.slots || completion.byte_len > buffers.slot_size) return std::nullopt;
  return Bytes(buffers.slot(slot), completion.byte_len);
}

// In the error state every request fails at once, so posting any more would spin.
void VerbsPort::fail() {
  if (!std::exchange(has_stopped_, true)) counters_->add(Counter::refused);
}

}  // namespace qpulink

#endif
