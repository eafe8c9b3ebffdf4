// A UC queue pair on an ordinary UDP socket.
#pragma once

#include <memory>

#include "network/datagram_socket.hpp"
#include "network/roce_packets.hpp"

namespace qpulink {

class RocePort final : public Port {
 public:
  static constexpr size_t kLargestMtu = 4096;

  struct Peer {
    Address address;
    uint32_t qp;
    std::optional<SlotRing> ring;
    bool is_socket;  // like this one: it sends from the port that it listens on, with IP identification 0
  };

  // The socket must be bound to one address, not connected, and set never to fragment.
  RocePort(int socket, uint32_t qp, SlotRing ring, Peer peer, uint32_t mtu, uint32_t first_psn, bool is_bulk,
           std::shared_ptr<Counters> counters)
      : socket_(socket, kLargestMtu + kRoceOverhead, is_bulk),
        address_(socket_.address()),
        peer_(peer),
        counters_(std::move(counters)),
        requester_({address_, peer.address}, peer.qp, std::min<uint32_t>(mtu, kLargestMtu), peer.ring,
                   first_psn),
        responder_(qp, ring, peer.is_socket, *counters_) {}

  [[gnu::flatten]] void send(Bytes message) override {
    size_t offset = 0;
    do socket_.post(peer_.address, requester_.encode(socket_.reserve(), message, offset));
    while (offset < message.size());
  }
  void flush() override { socket_.flush(); }
  void prepare() override { socket_.prepare(peer_.address); }
  int arm() override { return socket_.descriptor(); }

  [[gnu::flatten]] std::optional<Bytes> receive() override {
    return socket_.receive([this](DatagramSocket::Datagram datagram) -> std::optional<Bytes> {
      if (peer_.is_socket ? datagram.source == peer_.address : datagram.source.host == peer_.address.host)
        return responder_.accept({datagram.source, address_}, datagram.bytes);
      counters_->add(Counter::strangers);
      return std::nullopt;
    });
  }

 private:
  DatagramSocket socket_;
  Address address_;
  Peer peer_;
  std::shared_ptr<Counters> counters_;
  RoceRequester requester_;
  RoceResponder responder_;
};

}  // namespace qpulink
