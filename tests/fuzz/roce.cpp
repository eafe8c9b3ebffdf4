// Packets to a RoCE responder. The input is a byte of options, and then packets.
// Each follows a byte: 0 leaves the packet as it is, and n gives it the ICRC of IP identification n - 1.
#include "input.hpp"
#include "network/crc32.hpp"
#include "network/roce_packets.hpp"

using namespace qpulink;

namespace {

constexpr uint32_t kQp = 0x42, kMtu = 16;
constexpr SlotRing kRing{0x1000, 0x1234, 4, 64};
constexpr Path kPath{{0x7F000002, 0x0102}, {0x7F000001, 0x0304}};
constexpr size_t kBth = 12;

void append_icrc(Piece& packet, uint8_t identification) {
  size_t udp = 8 + packet.size() + 4, ip = 20 + udp;
  // clang-format off
  const uint8_t headers[] = {
      255, 255, 255, 255, 255, 255, 255, 255,
      0x45, 255, uint8_t(ip >> 8), uint8_t(ip), 0, identification, 0x40, 0, 255, 17, 255, 255,
      127, 0, 0, 2, 127, 0, 0, 1,
      1, 2, 3, 4, uint8_t(udp >> 8), uint8_t(udp), 255, 255};
  // clang-format on
  Piece masked = packet;
  masked[4] = std::byte{255};
  packet.resize(packet.size() + 4);
  store(&packet[masked.size()], crc32(masked, crc32(std::as_bytes(std::span(headers)))));
}

// Nothing that came before may cost a later message.
void check_recovery(RoceResponder& responder, std::optional<SlotRing> ring) {
  Piece message(2 * kMtu + 1, std::byte{7}), packet(kMtu + kRoceOverhead);
  RoceRequester requester(kPath, kQp, kMtu, ring, 0);
  std::optional<Bytes> received;
  for (size_t offset = 0; offset < message.size();)
    received = responder.accept(kPath, Bytes(packet).first(requester.encode(packet.data(), message, offset)));
  check(received && copy_of(*received) == message, "a good message was lost");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input(data, size);
  uint8_t options = input.byte();
  bool is_strict = options & 1;
  Counters counters;
  RoceResponder responder(kQp, kRing, is_strict, counters);
  while (!input.is_empty()) {
    uint8_t seal = input.byte();
    Piece packet = input.piece();
    bool is_sealed = seal && packet.size() >= kBth;
    if (is_sealed) append_icrc(packet, seal - 1);
    packet.shrink_to_fit();
    uint64_t before = counters[Counter::corrupt];
    if (std::optional<Bytes> message = responder.accept(kPath, packet))
      check(copy_of(*message).size() <= kRing.slot_size, "a message is longer than a slot");
    if (is_sealed)
      check(counters[Counter::corrupt] - before == (is_strict && seal > 1), "the ICRC was misjudged");
  }
  check_recovery(responder, options & 2 ? std::optional(kRing) : std::nullopt);
  return 0;
}
