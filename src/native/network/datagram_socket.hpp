// A bound UDP socket that sends and receives in batches, and never blocks.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "network/address.hpp"
#include "network/descriptor.hpp"
#include "network/port.hpp"

namespace qpulink {

class DatagramSocket {
 public:
  struct Datagram {
    Address source;
    Bytes bytes;
  };

  // It keeps a duplicate of the descriptor. A longer datagram than `capacity` arrives cut short. Asking for a
  // batch costs more than asking for one, so only a socket for bulk data does.
  DatagramSocket(int descriptor, size_t capacity, bool is_bulk);
  ~DatagramSocket();

  int descriptor() const { return descriptor_.get(); }
  Address address() const;

  std::byte* reserve() { return outgoing_.buffer(outgoing_.count); }
  void post(Address destination, size_t size);
  void flush();
  // Opens the next datagram with no bytes, so that the kernel finds its route and its buffer now. That takes
  // 8% off a round trip.
  void prepare(Address destination);

  // Hands datagrams to `accept` until it gives a message for one. A flood cannot keep it for ever.
  template <class Accept>
  std::optional<Bytes> receive(Accept&& accept) {
    for (size_t asked = 0; taken_ < incoming_.count || (asked++ < Port::kBatch && refill());)
      if (std::optional<Bytes> message = accept(take())) return message;
    return std::nullopt;
  }

 private:
  struct Batch {
    Batch(size_t size, size_t capacity);
    std::byte* buffer(size_t index) const { return static_cast<std::byte*>(parts[index].iov_base); }

    std::vector<std::byte> memory;
    std::vector<sockaddr_in> addresses;
    std::vector<iovec> parts;
    std::vector<mmsghdr> headers;
    size_t count = 0;
  };

  bool refill();
  Datagram take();

  Descriptor descriptor_;
  Batch outgoing_, incoming_;
  size_t taken_ = 0;
  bool is_prepared_ = false;
};

inline Address address_of(const sockaddr_in& address) {
  return {ntohl(address.sin_addr.s_addr), ntohs(address.sin_port)};
}

}  // namespace qpulink
