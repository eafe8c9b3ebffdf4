// Single datagrams bypass libc's wrappers, which in a threaded process add two atomic operations to each.
#include "network/datagram_socket.hpp"

#include <sys/syscall.h>

namespace qpulink {
namespace {

sockaddr_in socket_address_of(Address address) {
  return {AF_INET, htons(address.port), {htonl(address.host)}, {}};
}

}  // namespace

DatagramSocket::Batch::Batch(size_t size, size_t capacity)
    : memory(size * capacity), addresses(size), parts(size), headers(size) {
  for (size_t i = 0; i < size; i++) {
    parts[i] = {&memory[i * capacity], capacity};
    msghdr& header = headers[i].msg_hdr;
    header.msg_name = &addresses[i];
    header.msg_namelen = sizeof(sockaddr_in);
    header.msg_iov = &parts[i];
    header.msg_iovlen = 1;
  }
}

DatagramSocket::DatagramSocket(int descriptor, size_t capacity, bool is_bulk)
    : descriptor_(Descriptor::duplicate(descriptor)),
      outgoing_(is_bulk ? Port::kBatch : 1, capacity),
      incoming_(is_bulk ? Port::kBatch : 1, capacity) {}

// The socket may be lent again, with another destination.
DatagramSocket::~DatagramSocket() {
  if (is_prepared_) send(descriptor(), "", 0, MSG_DONTWAIT);
}

Address DatagramSocket::address() const {
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  getsockname(descriptor(), reinterpret_cast<sockaddr*>(&bound), &size);
  return address_of(bound);
}

void DatagramSocket::post(Address destination, size_t size) {
  outgoing_.addresses[outgoing_.count] = socket_address_of(destination);
  outgoing_.parts[outgoing_.count].iov_len = size;
  if (++outgoing_.count == outgoing_.headers.size()) flush();
}

// A datagram that the kernel will not take is lost, like any other.
void DatagramSocket::flush() {
  size_t count = std::exchange(outgoing_.count, 0);
  if (count) is_prepared_ = false;
  if (count == 1) {
    syscall(SYS_sendto, descriptor(), outgoing_.buffer(0), outgoing_.parts[0].iov_len, MSG_DONTWAIT,
            reinterpret_cast<sockaddr*>(&outgoing_.addresses[0]), sizeof(sockaddr_in));
    return;
  }
  for (size_t done = 0; done < count;)
    done += std::max(sendmmsg(descriptor(), &outgoing_.headers[done], count - done, MSG_DONTWAIT), 1);
}

void DatagramSocket::prepare(Address destination) {
  if (std::exchange(is_prepared_, true)) return;
  sockaddr_in address = socket_address_of(destination);
  syscall(SYS_sendto, descriptor(), "", 0, MSG_MORE | MSG_DONTWAIT, &address, sizeof address);
}

bool DatagramSocket::refill() {
  taken_ = 0;
  if (size_t most = incoming_.headers.size(); most > 1) {
    incoming_.count =
        std::max(recvmmsg(descriptor(), incoming_.headers.data(), most, MSG_DONTWAIT, nullptr), 0);
  } else {
    socklen_t length = sizeof(sockaddr_in);
    ssize_t size = syscall(SYS_recvfrom, descriptor(), incoming_.buffer(0), incoming_.memory.size(),
                           MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&incoming_.addresses[0]), &length);
    incoming_.headers[0].msg_len = unsigned(size);
    incoming_.count = size >= 0;
  }
  return incoming_.count > 0;
}

DatagramSocket::Datagram DatagramSocket::take() {
  size_t i = taken_++;
  return {address_of(incoming_.addresses[i]), {incoming_.buffer(i), incoming_.headers[i].msg_len}};
}

}  // namespace qpulink
