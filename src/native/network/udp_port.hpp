// Ports on which a message is a datagram.
#pragma once

#include <memory>

#include "network/counters.hpp"
#include "network/datagram_socket.hpp"

namespace qpulink {

inline constexpr size_t kLongestDatagram = 65507;

class UdpPort final : public Port {
 public:
  UdpPort(int socket, Address peer, size_t capacity, bool is_bulk, std::shared_ptr<Counters> counters)
      : socket_(socket, capacity, is_bulk),
        peer_(peer),
        capacity_(capacity),
        counters_(std::move(counters)) {}

  void send(Bytes message) override {
    if (message.size() > capacity_) return;
    std::ranges::copy(message, socket_.reserve());
    socket_.post(peer_, message.size());
  }
  void flush() override { socket_.flush(); }
  void prepare() override { socket_.prepare(peer_); }
  int arm() override { return socket_.descriptor(); }

  std::optional<Bytes> receive() override {
    return socket_.receive([this](DatagramSocket::Datagram datagram) -> std::optional<Bytes> {
      if (datagram.source == peer_) return datagram.bytes;
      counters_->add(Counter::strangers);
      return std::nullopt;
    });
  }

 private:
  DatagramSocket socket_;
  Address peer_;
  size_t capacity_;
  std::shared_ptr<Counters> counters_;
};

// Answers whoever spoke last, from the address that they sent to. The socket must outlive it.
class UdpServerPort final : public Port {
 public:
  explicit UdpServerPort(int socket) : socket_(socket), buffer_(kLongestDatagram) {
    int on = 1;
    setsockopt(socket, IPPROTO_IP, IP_PKTINFO, &on, sizeof on);
  }

  void send(Bytes message) override {
    msghdr header = header_for(message);
    if (route_size_) sendmsg(socket_, &header, MSG_DONTWAIT);
  }
  void flush() override {}
  int arm() override { return socket_; }

  std::optional<Bytes> receive() override {
    msghdr header = header_for(buffer_);
    ssize_t size = recvmsg(socket_, &header, MSG_DONTWAIT);
    if (size < 0) return std::nullopt;
    route_size_ = header.msg_controllen;
    return Bytes(buffer_).first(size_t(size));
  }

 private:
  msghdr header_for(Bytes data) {
    part_ = {const_cast<std::byte*>(data.data()), data.size()};
    return {&peer_, sizeof peer_, &part_, 1, route_, sizeof route_, 0};
  }

  int socket_;
  std::vector<std::byte> buffer_;
  sockaddr_in peer_{};
  iovec part_{};
  alignas(cmsghdr) char route_[CMSG_SPACE(sizeof(in_pktinfo))]{};  // what a request came in by
  size_t route_size_ = 0;
};

}  // namespace qpulink
