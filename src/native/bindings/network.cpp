// Ports, the channels over them, and copies, for both processes.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>

#include "bindings/bindings.hpp"
#include "network/bare_channel.hpp"
#include "network/copies.hpp"
#include "network/faulty_port.hpp"
#include "network/reliable_channel.hpp"
#include "network/roce_port.hpp"
#include "network/udp_port.hpp"

namespace qpulink {
namespace {

using namespace nb::literals;
using SharedPort = std::shared_ptr<Port>;
using SharedChannel = std::shared_ptr<PortChannel>;
using SharedCounters = std::shared_ptr<Counters>;
using HostAndPort = std::pair<uint32_t, uint16_t>;

// Holds a Python buffer still while the GIL is released.
class Buffer {
 public:
  Buffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  ~Buffer() { PyBuffer_Release(&view_); }
  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(view_.buf), size_t(view_.len)}; }

 private:
  Py_buffer view_;
};

// Running any Python function also lets Ctrl-C through.
CopyClient::Check calling(nb::handle function) {
  return [function] {
    nb::gil_scoped_acquire locked;
    function();
  };
}

void bind_ports(nb::module_& module) {
  nb::class_<Counters>(module, "Counters")
      .def(nb::new_([] { return std::make_shared<Counters>(); }))
      .def("read", [](const Counters& self) {
        nb::dict values;
        for (size_t i = 0; i < kCounters.size(); i++) values[nb::cast(kCounters[i])] = self[Counter(i)];
        return values;
      });
  nb::class_<SlotRing>(module, "SlotRing")
      .def(nb::init<uint64_t, uint32_t, uint32_t, uint32_t>(), "address"_a, "rkey"_a, "slots"_a,
           "slot_size"_a);
  nb::class_<Port>(module, "Port")
      .def("send",
           [](Port& self, const nb::bytes& message) {
             self.send(bytes_of(message));
             self.flush();
           })
      .def("receive", [](Port& self) -> std::optional<nb::bytes> {
        std::optional<Bytes> message = self.receive();
        return message ? std::optional(to_bytes(*message)) : std::nullopt;
      });

  module.def(
      "udp_port",
      [](int socket, HostAndPort peer, size_t capacity, bool is_bulk, SharedCounters counters) -> SharedPort {
        return std::make_shared<UdpPort>(socket, Address{peer.first, peer.second}, capacity, is_bulk,
                                         counters);
      },
      "socket"_a, "peer"_a, "capacity"_a, "is_bulk"_a, "counters"_a);
  module.def("udp_server_port",
             [](int socket) -> SharedPort { return std::make_shared<UdpServerPort>(socket); });
  module.def(
      "roce_port",
      [](int socket, uint32_t qp, SlotRing ring, HostAndPort peer, uint32_t peer_qp,
         std::optional<SlotRing> peer_ring, bool peer_is_socket, uint32_t mtu, uint32_t first_psn,
         bool is_bulk, SharedCounters counters) -> SharedPort {
        RocePort::Peer far{{peer.first, peer.second}, peer_qp, peer_ring, peer_is_socket};
        return std::make_shared<RocePort>(socket, qp, ring, far, mtu, first_psn, is_bulk, counters);
      },
      "socket"_a, "qp"_a, "ring"_a, "peer"_a, "peer_qp"_a, "peer_ring"_a.none(), "peer_is_socket"_a, "mtu"_a,
      "first_psn"_a, "is_bulk"_a, "counters"_a);
  module.def(
      "faulty_port",
      [](SharedPort port, std::array<double, 4> rates, uint64_t seed, SharedCounters counters) -> SharedPort {
        return std::make_shared<FaultyPort>(port, std::bit_cast<FaultRates>(rates), seed, counters);
      },
      "port"_a, "rates"_a, "seed"_a, "counters"_a);
}

void bind_channels(nb::module_& module) {
  module.attr("ROCE_OVERHEAD") = kRoceOverhead;
  module.attr("BATCH") = Port::kBatch;
  nb::class_<PortChannel, Channel>(module, "PortChannel")
      .def("close", &PortChannel::close)
      .def("is_lost", &PortChannel::is_lost);
  module.def(
      "reliable_channel",
      [](SharedPort port, size_t longest_message, uint32_t session, uint32_t peer_session,
         Nanoseconds patience, bool has_crc, bool is_bulk, SharedCounters counters) -> SharedChannel {
        ReliableStream::Settings settings{longest_message, session, peer_session, patience};
        settings.has_crc = has_crc;
        return owned_by_this_process(new ReliableChannel(port, settings, is_bulk, counters));
      },
      "port"_a, "longest_message"_a, "session"_a, "peer_session"_a, "patience_ns"_a, "has_crc"_a, "is_bulk"_a,
      "counters"_a);
  module.def(
      "bare_channel",
      [](SharedPort port, bool is_caller, size_t longest_frame, size_t padded_size, uint32_t slots,
         Nanoseconds patience, SharedCounters counters) -> SharedChannel {
        BareChannel::Settings settings{is_caller, longest_frame, padded_size, slots, patience};
        return std::make_shared<BareChannel>(port, settings, counters);
      },
      "port"_a, "is_caller"_a, "longest_frame"_a, "padded_size"_a, "slots"_a, "patience_ns"_a, "counters"_a);
}

void bind_copies(nb::module_& module) {
  nb::class_<CopyClient>(module, "CopyClient")
      .def(nb::init<std::shared_ptr<Channel>>())
      .def("write",
           [](CopyClient& self, uint64_t key, uint64_t offset, nb::handle source, nb::handle check) {
             Buffer buffer(source, PyBUF_SIMPLE);
             nb::gil_scoped_release unlocked;
             self.write(key, offset, buffer.bytes(), calling(check));
           })
      .def("read",
           [](CopyClient& self, uint64_t key, uint64_t offset, nb::handle destination, nb::handle check) {
             Buffer buffer(destination, PyBUF_WRITABLE);
             nb::gil_scoped_release unlocked;
             self.read(key, offset, buffer.bytes(), calling(check));
           });
  nb::class_<CopyServer>(module, "CopyServer")
      .def(nb::init<std::shared_ptr<Channel>>())
      .def("run", &CopyServer::run, nb::call_guard<nb::gil_scoped_release>())
      .def("expose", &CopyServer::expose)
      .def("withdraw", &CopyServer::withdraw);
}

}  // namespace

void bind_network(nb::module_& module) {
  bind_ports(module);
  bind_channels(module);
  bind_copies(module);
}

}  // namespace qpulink
