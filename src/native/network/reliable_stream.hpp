// Delivers frames exactly once and in order, over messages that may be lost, repeated, reordered or damaged.
// There is no I/O here, and no clock: the owner moves the messages, and says what time it is.
//
// Every message is a frame, or none, and then a trailer. Messages have serial numbers, and each echoes the
// highest that its sender has seen. So a frame is known to be lost when a later message is echoed and the
// frame is not held. A sender that hears nothing sends a probe, whose echo settles it; nothing is resent on a
// guess.
#pragma once

#include "link/clock.hpp"
#include "network/counters.hpp"
#include "wire/types.hpp"

namespace qpulink {

class ReliableStream {
 public:
  enum class Kind : uint32_t { frame, acknowledgement, probe };

  struct [[gnu::packed]] Trailer {
    uint32_t session;   // tells this connection and direction from any other
    uint32_t serial;    // of this message
    uint32_t echo;      // the highest serial number seen from the peer
    uint32_t number;    // of the frame
    uint32_t consumed;  // the peer's frames before this number are done with, and their slots are free
    uint64_t held;      // bit i: the peer's frame `consumed + i` has arrived
    Kind kind;
    uint32_t crc;  // of all that precedes it
  };

  struct Settings {
    size_t longest_message;
    uint32_t session, peer_session;
    Nanoseconds patience;         // how long probes may go unanswered
    uint32_t window = 64;         // a power of two, and at most the bits of `held`
    uint32_t start = -(1u << 9);  // numbers wrap early in every connection, so that wrapping is never rare
    bool has_crc = true;          // needless only if the port's own check is as strong, from end to end
  };

  static constexpr Nanoseconds kNever = INT64_MAX;

  ReliableStream(Settings settings, Counters& counters);

  // As in a Channel.
  std::span<std::byte> reserve();
  void post(size_t size);
  std::optional<Bytes> poll() const;
  void consume();

  bool has_room() const { return posted_ - peer_consumed_ < settings_.window; }
  uint32_t unsent() const { return posted_ - first_unsent_; }

  void accept(Bytes message, Nanoseconds time);
  // What should be sent now. It lasts until the next call.
  std::optional<Bytes> next_message(Nanoseconds time);
  // Has the peer told of any progress that it has not heard of, without waiting to be asked.
  void acknowledge() { owes_acknowledgement_ |= has_news_; }

  // While a frame is due from the peer, probes go on, so that its death is noticed.
  void expect_frame(bool is_due) { is_expecting_ = is_due; }
  // For an owner that reads the clock only after a frame has left.
  void restart_timer(Nanoseconds time);
  // When `next_message` will have a probe, if nothing arrives first.
  Nanoseconds deadline() const { return needs_answer() ? probe_at_ : kNever; }
  bool is_lost() const { return silence_ >= settings_.patience; }

 private:
  struct Slot {
    std::vector<std::byte> bytes;
    size_t size = 0;
    uint32_t serial = 0;  // of the message that last carried it
  };

  // A window's frames, with bit i of a mask for the i-th from its start.
  using Mask = uint64_t;

  bool needs_answer() const { return unconfirmed_ || !has_room() || is_expecting_; }
  size_t index_of(uint32_t number) const { return number & (settings_.window - 1); }
  bool verify(Bytes message, Trailer& trailer);
  void take_frame(uint32_t number, Bytes frame);
  void take_acknowledgement(const Trailer& trailer, Nanoseconds time);
  Bytes send_frame(uint32_t number, Nanoseconds time);
  Bytes seal(Slot& slot, Kind kind, uint32_t number);

  Settings settings_;
  Counters& counters_;
  std::vector<Slot> outgoing_, incoming_;
  Slot scratch_, notice_;

  uint32_t serial_, posted_, first_unsent_, peer_consumed_;
  Mask unconfirmed_ = 0, missing_ = 0;  // sent and not known to have arrived; of those, known to be lost

  uint32_t echo_, consumed_, told_consumed_;
  Mask held_ = 0;
  bool has_news_ = false, owes_acknowledgement_ = false;
  bool is_peer_stalled_ = false, owes_repeat_ = false;

  bool is_expecting_ = false;
  Nanoseconds probe_at_ = 0, interval_ = 0, silence_ = 0;
};

}  // namespace qpulink
