// RoCEv2's Unreliable Connection packets, as UDP payloads. There is no I/O here.
#pragma once

#include "network/address.hpp"
#include "network/counters.hpp"
#include "network/port.hpp"

namespace qpulink {

inline constexpr size_t kRoceOverhead = 12 + 16 + 4 + 4;  // BTH, RETH, immediate and ICRC

// The ICRC covers the IP and UDP headers, which a socket neither takes nor gives.
struct Path {
  Address source, destination;

  bool operator==(const Path&) const = default;
};

// The checksum of a packet that lacks only that. The headers' share seldom changes, and is remembered.
class Icrc {
 public:
  uint32_t operator()(Path path, Bytes body);

 private:
  Path path_{};
  size_t size_ = 0;
  uint64_t start_ = 0;  // the BTH, up to the PSN's word
  uint32_t crc_ = 0;
};

// Cuts messages into packets.
class RoceRequester {
 public:
  // Messages are WRITEs WITH IMMEDIATE to the ring's slots in turn, or SENDs if there is no ring.
  RoceRequester(Path path, uint32_t peer_qp, uint32_t mtu, std::optional<SlotRing> ring, uint32_t first_psn)
      : path_(path), peer_qp_(peer_qp), mtu_(mtu), ring_(ring), psn_(first_psn) {}

  // Writes the packet that carries the message from `offset` on, and moves that forward. Returns its size.
  size_t encode(std::byte* packet, Bytes message, size_t& offset);

 private:
  Path path_;
  uint32_t peer_qp_, mtu_;
  std::optional<SlotRing> ring_;
  uint32_t psn_, slot_ = 0;
  Icrc icrc_;
};

// Checks packets, and joins them into messages. It does to its ring what a card would.
class RoceResponder {
 public:
  // Only our own sockets promise 0 in the IP identification field. For other peers it is solved for, which
  // leaves 16 bits of check.
  RoceResponder(uint32_t qp, SlotRing ring, bool knows_identification, Counters& counters);

  // The message that this packet completes, if any. It may lie within the packet.
  std::optional<Bytes> accept(Path path, Bytes packet);

 private:
  struct Packet;

  bool is_intact(Path path, Bytes packet);
  bool begin(const Packet& packet);
  std::optional<Bytes> place(const Packet& packet);
  std::nullopt_t drop(Counter reason);

  uint32_t qp_;
  SlotRing ring_;
  bool knows_identification_;
  Counters& counters_;
  Icrc icrc_;
  std::vector<std::byte> memory_;  // the ring, and then one slot for SENDs

  // The message that is part-way in.
  bool is_open_ = false, is_write_ = false;
  uint32_t next_psn_ = 0;
  size_t start_ = 0, position_ = 0, end_ = 0;
};

}  // namespace qpulink
