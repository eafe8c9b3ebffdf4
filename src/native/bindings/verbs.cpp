// The port on an RDMA card, if this build has it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "bindings/bindings.hpp"
#include "link/channel.hpp"
#include "network/verbs_port.hpp"

namespace qpulink {

#ifdef QPULINK_HAS_VERBS

namespace {

using namespace nb::literals;
using Pointers = std::tuple<uintptr_t, uintptr_t, uintptr_t>;
using Buffers = std::tuple<uintptr_t, uint32_t, uint32_t, uint32_t>;

// Older versions of pyverbs do not publish these pointers, so they may have been read from its objects.
ibv_qp* checked_queue_pair(Pointers pointers, uint32_t number) {
  auto [address, send_queue, receive_queue] = pointers;
  auto* qp = reinterpret_cast<ibv_qp*>(address);
  if (!qp || qp->qp_num != number || uintptr_t(qp->send_cq) != send_queue ||
      uintptr_t(qp->recv_cq) != receive_queue)
    throw LinkFault("this version of pyverbs keeps its queue pair where qpulink does not expect it");
  return qp;
}

std::shared_ptr<VerbsPort> make_port(Pointers pointers, uint32_t qp, Buffers ring, Buffers receives,
                                     Buffers sends, uint32_t longest_inline,
                                     std::optional<SlotRing> peer_ring, std::shared_ptr<Counters> counters) {
  auto buffers = [](Buffers fields) { return std::make_from_tuple<VerbsPort::Buffers>(fields); };
  VerbsPort::Memory memory{buffers(ring), buffers(receives), buffers(sends)};
  return std::make_shared<VerbsPort>(checked_queue_pair(pointers, qp), memory, longest_inline, peer_ring,
                                     counters);
}

}  // namespace

void bind_verbs(nb::module_& module) {
  module.attr("HAS_VERBS") = true;
  nb::class_<VerbsPort, Port>(module, "VerbsPort").def("close", &VerbsPort::close);
  module.def("verbs_port", &make_port, "pointers"_a, "qp"_a, "ring"_a, "receives"_a, "sends"_a,
             "longest_inline"_a, "peer_ring"_a.none(), "counters"_a);
}

#else

void bind_verbs(nb::module_& module) { module.attr("HAS_VERBS") = false; }

#endif

}  // namespace qpulink
