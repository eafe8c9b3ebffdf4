// Gives the CRC and the RoCE responder to tests that cannot reach them through a socket. Each line of input
// is answered by one of output, with numbers in decimal and bytes in hexadecimal.
//
//   crc PREVIOUS BYTES                               the CRC at once, and then in pieces that are too short
//                                                    to fold, so that the tables do the work
//   open QP ADDRESS RKEY SLOTS SLOT_SIZE IS_STRICT   "ok"
//   packet HOST PORT HOST PORT BYTES                 "message BYTES", a counter's name, or "taken"
#include <iostream>

#include "check.hpp"
#include "network/crc32.hpp"
#include "network/roce_packets.hpp"

using namespace qpulink;

namespace {

template <class T = uint32_t>
T read() {
  T value{};
  check(bool(std::cin >> value), "a line is malformed");
  return value;
}

// They follow a colon, so that there may be none.
std::vector<std::byte> read_bytes() {
  std::string text = read<std::string>();
  std::vector<std::byte> bytes;
  for (size_t i = 1; i < text.size(); i += 2)
    bytes.push_back(std::byte(std::stoi(text.substr(i, 2), {}, 16)));
  return bytes;
}

void answer_crc() {
  uint32_t previous = read(), in_pieces = previous;
  std::vector<std::byte> data = read_bytes();
  for (size_t at = 0; at < data.size(); at += 31)
    in_pieces = crc32(Bytes(data).subspan(at, std::min<size_t>(31, data.size() - at)), in_pieces);
  std::printf("%u %u", crc32(data, previous), in_pieces);
}

void answer_packet(RoceResponder& responder, const Counters& counters) {
  Path path{{read(), read<uint16_t>()}, {read(), read<uint16_t>()}};
  std::vector<std::byte> packet = read_bytes();
  std::vector<uint64_t> before;
  for (size_t i = 0; i < kCounters.size(); i++) before.push_back(counters[Counter(i)]);
  if (std::optional<Bytes> message = responder.accept(path, packet)) {
    std::printf("message :");
    for (std::byte byte : *message) std::printf("%02x", unsigned(byte));
    return;
  }
  std::string_view verdict = "taken";
  for (size_t i = 0; i < kCounters.size(); i++)
    if (counters[Counter(i)] != before[i]) verdict = kCounters[i];
  std::cout << verdict;
}

}  // namespace

int main() {
  Counters counters;
  std::optional<RoceResponder> responder;
  for (std::string command; std::cin >> command; std::cout << '\n') {
    if (command == "crc") {
      answer_crc();
    } else if (command == "packet") {
      answer_packet(responder.value(), counters);
    } else {
      check(command == "open", "a command is unknown");
      uint32_t qp = read();
      SlotRing ring{read<uint64_t>(), read(), read(), read()};
      responder.emplace(qp, ring, read<bool>(), counters);
      std::cout << "ok";
    }
  }
}
