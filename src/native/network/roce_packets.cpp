#include "network/roce_packets.hpp"

#include <algorithm>

#include "network/crc32.hpp"

namespace qpulink {
namespace {

constexpr size_t kBth = 12, kReth = 16, kImmediate = 4, kIcrc = 4;
constexpr uint32_t kPsnMask = 0xFFFFFF;
constexpr uint64_t kDefaultPartition = 0xFFFF;

// An opcode is one of these plus a part.
constexpr uint8_t kSend = 0x20, kWrite = 0x26;
enum Part : uint8_t { first, middle, last, last_with_immediate, only, only_with_immediate, kPartCount };

// Big-endian fields.
template <size_t Size>
void put(std::byte*& to, uint64_t value) {
  value = __builtin_bswap64(value << (64 - 8 * Size));
  std::memcpy(to, &value, Size);
  to += Size;
}

template <size_t Size>
uint64_t get(const std::byte* from) {
  uint64_t value = 0;
  std::memcpy(&value, from, Size);
  return __builtin_bswap64(value) >> (64 - 8 * Size);
}

// What the ICRC sees before the BTH: eight ones, and the IP and UDP headers.
constexpr size_t kPrefix = 8 + 20 + 8, kIdentificationAt = 8 + 4;

}  // namespace

// Fields that a router may change count as ones.
uint32_t Icrc::operator()(Path path, Bytes body) {
  if (uint64_t start = get<8>(body.data()); start != start_ || body.size() != size_ || path != path_) {
    size_t udp_length = 8 + body.size() + kIcrc;
    std::byte masked[kPrefix + sizeof start], *to = masked;
    put<8>(to, UINT64_MAX);
    put<4>(to, 0x45FF0000 | (20 + udp_length));
    put<8>(to, 0x0000'4000'FF11'FFFF);  // identification 0, don't fragment, UDP
    put<4>(to, path.source.host);
    put<4>(to, path.destination.host);
    put<2>(to, path.source.port);
    put<2>(to, path.destination.port);
    put<4>(to, udp_length << 16 | 0xFFFF);
    put<8>(to, start | 0xFF000000);
    path_ = path, size_ = body.size(), start_ = start, crc_ = crc32(masked);
  }
  return crc32(body.subspan(sizeof start_), crc_);
}

size_t RoceRequester::encode(std::byte* packet, Bytes message, size_t& offset) {
  Bytes data = message.subspan(offset, std::min<size_t>(mtu_, message.size() - offset));
  bool is_first = offset == 0, is_last = offset + data.size() == message.size();
  bool has_immediate = ring_ && is_last;
  offset += data.size();
  uint8_t part = is_last ? (is_first ? only : last) : (is_first ? first : middle);
  size_t padding = -data.size() % 4;

  std::byte* to = packet;
  uint64_t opcode = (ring_ ? kWrite : kSend) + part + has_immediate;
  put<8>(to, opcode << 56 | padding << 52 | kDefaultPartition << 32 | peer_qp_);
  put<4>(to, psn_++ & kPsnMask);
  if (ring_ && is_first) {
    put<8>(to, ring_->address + uint64_t{slot_} * ring_->slot_size);
    put<4>(to, ring_->rkey);
    put<4>(to, message.size());
  }
  if (has_immediate) {
    put<4>(to, slot_);
    slot_ = slot_ + 1 == ring_->slots ? 0 : slot_ + 1;
  }
  to = std::ranges::copy(data, to).out;
  store(to, uint32_t{0});
  to += padding;
  store(to, icrc_(path_, {packet, to}));
  return size_t(to - packet) + kIcrc;
}

struct RoceResponder::Packet {
  bool is_write, is_first, is_last;
  uint32_t psn;
  uint64_t address = 0;
  uint32_t rkey = 0, length = 0;
  std::optional<uint32_t> immediate{};
  Bytes data{};

  static std::optional<Packet> parse(Bytes bytes) {
    uint8_t opcode = uint8_t(bytes[0]), flags = uint8_t(bytes[1]);
    if (opcode < kSend || opcode >= kWrite + kPartCount || flags & 0x0F) return std::nullopt;
    Part part = Part((opcode - kSend) % kPartCount);
    Packet packet{opcode >= kWrite, part == first || part >= only, part >= last, uint32_t(get<3>(&bytes[9]))};
    bool has_reth = packet.is_write && packet.is_first;
    bool has_immediate = part == last_with_immediate || part == only_with_immediate;
    size_t head = kBth + has_reth * kReth + has_immediate * kImmediate, tail = (flags >> 4 & 3) + kIcrc;
    if (bytes.size() < head + tail) return std::nullopt;
    if (has_reth) {
      packet.address = get<8>(&bytes[kBth]);
      packet.rkey = uint32_t(get<4>(&bytes[kBth + 8]));
      packet.length = uint32_t(get<4>(&bytes[kBth + 12]));
    }
    if (has_immediate) packet.immediate = uint32_t(get<4>(&bytes[head - kImmediate]));
    packet.data = bytes.subspan(head, bytes.size() - head - tail);
    return packet;
  }
};

RoceResponder::RoceResponder(uint32_t qp, SlotRing ring, bool knows_identification, Counters& counters)
    : qp_(qp),
      ring_(ring),
      knows_identification_(knows_identification),
      counters_(counters),
      memory_((ring.slots + size_t{1}) * ring.slot_size) {}

std::optional<Bytes> RoceResponder::accept(Path path, Bytes bytes) {
  if (bytes.size() < kBth + kIcrc || !is_intact(path, bytes)) return drop(Counter::corrupt);
  if (get<3>(&bytes[5]) != qp_) return drop(Counter::strangers);
  std::optional<Packet> packet = Packet::parse(bytes);
  if (!packet) return drop(Counter::refused);

  // As on any UC, a packet that is out of sequence costs the message that it belongs to, and no other.
  bool follows = is_open_ && packet->is_write == is_write_ && packet->psn == next_psn_;
  is_open_ = false;
  if (!packet->is_first && !follows) return drop(Counter::out_of_order);
  if (packet->is_first && !begin(*packet)) return drop(Counter::refused);
  return place(*packet);
}

bool RoceResponder::is_intact(Path path, Bytes packet) {
  Bytes body = packet.first(packet.size() - kIcrc);
  uint32_t difference = icrc_(path, body) ^ load<uint32_t>(&packet[body.size()]);
  if (difference == 0 || knows_identification_) return difference == 0;
  return locate_difference(difference, kPrefix - kIdentificationAt + body.size()) <= 0xFFFF;
}

bool RoceResponder::begin(const Packet& packet) {
  size_t ring_size = memory_.size() - ring_.slot_size;
  is_write_ = packet.is_write;
  position_ = start_ = is_write_ ? packet.address - ring_.address : ring_size;
  end_ = start_ + (is_write_ ? packet.length : ring_.slot_size);
  return !is_write_ || (packet.rkey == ring_.rkey && start_ <= ring_size && end_ <= ring_size);
}

std::optional<Bytes> RoceResponder::place(const Packet& packet) {
  size_t room = end_ - position_, size = packet.data.size();
  if (size > room || (is_write_ && packet.is_last && size != room)) return drop(Counter::refused);
  bool completes = packet.is_last && (!is_write_ || packet.immediate);
  if (completes && is_write_) {
    size_t slot = SlotRing::slot_of(*packet.immediate);
    if (slot * ring_.slot_size != start_ || end_ - start_ > ring_.slot_size) return drop(Counter::refused);
  }
  if (completes && packet.is_first) return packet.data;  // nothing else reads the ring

  std::ranges::copy(packet.data, memory_.data() + position_);
  position_ += size;
  is_open_ = !packet.is_last;
  next_psn_ = (packet.psn + 1) & kPsnMask;
  if (!completes) return std::nullopt;
  return Bytes(memory_).subspan(start_, position_ - start_);
}

std::nullopt_t RoceResponder::drop(Counter reason) {
  counters_.add(reason);
  return std::nullopt;
}

}  // namespace qpulink
