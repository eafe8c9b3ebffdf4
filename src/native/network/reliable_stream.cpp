#include "network/reliable_stream.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "network/crc32.hpp"

namespace qpulink {
namespace {

// A probe is small and proves nothing lost, so the first can come early whatever the round trip is.
constexpr Nanoseconds kFirstProbe = 150 * kMicrosecond, kLongestInterval = 50 * kMillisecond;

int32_t distance(uint32_t from, uint32_t to) { return int32_t(to - from); }
uint64_t shifted_down(uint64_t mask, uint32_t by) { return by < 64 ? mask >> by : 0; }

}  // namespace

ReliableStream::ReliableStream(Settings settings, Counters& counters)
    : settings_(settings),
      counters_(counters),
      outgoing_(settings.window, {std::vector<std::byte>(settings.longest_message)}),
      incoming_(outgoing_),
      scratch_(outgoing_.at(0)),
      notice_{std::vector<std::byte>(sizeof(Trailer))} {
  if (settings.longest_message <= sizeof(Trailer) || !std::has_single_bit(settings.window) ||
      settings.window > 64)
    throw std::invalid_argument("a reliable stream's messages are too short, or its window is impossible");
  serial_ = echo_ = posted_ = first_unsent_ = peer_consumed_ = consumed_ = told_consumed_ = settings.start;
}

std::span<std::byte> ReliableStream::reserve() {
  if (!has_room()) return {};
  return std::span(outgoing_[index_of(posted_)].bytes).first(settings_.longest_message - sizeof(Trailer));
}

void ReliableStream::post(size_t size) { outgoing_[index_of(posted_++)].size = size; }

std::optional<Bytes> ReliableStream::poll() const {
  if (!(held_ & 1)) return std::nullopt;
  const Slot& slot = incoming_[index_of(consumed_)];
  return Bytes(slot.bytes).first(slot.size);
}

void ReliableStream::consume() {
  std::swap(scratch_, incoming_[index_of(consumed_)]);  // the next message lands where the cache is warm
  held_ >>= 1;
  has_news_ = true;
  if (4 * (++consumed_ - told_consumed_) >= settings_.window) owes_acknowledgement_ = true;
  // A stalled peer's probes may be far apart by now, so it is told twice.
  if (std::exchange(is_peer_stalled_, false)) owes_acknowledgement_ = owes_repeat_ = true;
}

void ReliableStream::accept(Bytes message, Nanoseconds time) {
  Trailer trailer;
  if (!verify(message, trailer)) return;
  counters_.add(Counter::received);
  if (!is_lost()) silence_ = 0;

  // A gap means a loss, which the peer learns of from our echo.
  int64_t gap = int64_t{distance(echo_, trailer.serial)} - 1;
  if (gap >= 0) echo_ = trailer.serial;
  if (trailer.kind == Kind::probe || (trailer.kind == Kind::frame && gap > 0)) owes_acknowledgement_ = true;
  if (trailer.kind == Kind::probe) is_peer_stalled_ = uint32_t(std::countr_one(held_)) == settings_.window;
  if (trailer.kind == Kind::frame) take_frame(trailer.number, message.first(message.size() - sizeof trailer));
  take_acknowledgement(trailer, time);
}

// The message is copied first, since a card may write a late duplicate over it at any moment.
bool ReliableStream::verify(Bytes message, Trailer& trailer) {
  Counter fault = Counter::corrupt;
  if (message.size() >= sizeof trailer && message.size() <= settings_.longest_message) {
    std::ranges::copy(message, scratch_.bytes.begin());
    Bytes copy = Bytes(scratch_.bytes).first(message.size());
    trailer = load<Trailer>(copy.last(sizeof trailer).data());
    if (!settings_.has_crc || trailer.crc == crc32(copy.first(copy.size() - sizeof trailer.crc))) {
      if (trailer.session == settings_.peer_session) return true;
      fault = Counter::strangers;
    }
  }
  counters_.add(fault);
  return false;
}

void ReliableStream::take_frame(uint32_t number, Bytes frame) {
  uint32_t place = number - consumed_;
  if (distance(consumed_, number) < 0 || shifted_down(held_, place) & 1)
    return counters_.add(Counter::duplicates);
  if (place >= settings_.window) return counters_.add(Counter::refused);
  if (place > uint32_t(std::countr_one(held_))) counters_.add(Counter::out_of_order);
  scratch_.size = frame.size();
  std::swap(scratch_, incoming_[index_of(number)]);
  held_ |= Mask{1} << place;
  has_news_ = true;
}

void ReliableStream::take_acknowledgement(const Trailer& trailer, Nanoseconds time) {
  uint32_t freed = trailer.consumed - peer_consumed_;
  if (freed > first_unsent_ - peer_consumed_) return;  // it was overtaken
  peer_consumed_ += freed;
  Mask before = shifted_down(unconfirmed_, freed);
  unconfirmed_ = before & ~trailer.held;
  missing_ = shifted_down(missing_, freed) & unconfirmed_;
  if (freed || unconfirmed_ != before) restart_timer(time);
  for (Mask rest = unconfirmed_; rest; rest &= rest - 1) {
    int place = std::countr_zero(rest);
    if (distance(outgoing_[index_of(peer_consumed_ + place)].serial, trailer.echo) >= 0)
      missing_ |= Mask{1} << place;
  }
}

std::optional<Bytes> ReliableStream::next_message(Nanoseconds time) {
  if (is_lost()) return std::nullopt;
  if (missing_) {
    uint32_t number = peer_consumed_ + std::countr_zero(missing_);
    missing_ &= missing_ - 1;
    counters_.add(Counter::retransmitted);
    return send_frame(number, time);
  }
  if (unsent()) {
    unconfirmed_ |= Mask{1} << (first_unsent_ - peer_consumed_);
    return send_frame(first_unsent_++, time);
  }
  if (time >= deadline()) {
    // Only time spent on probes counts, so a process that was itself suspended does not blame its peer.
    silence_ += interval_;
    interval_ = std::clamp(interval_ * 3 / 2, kFirstProbe, kLongestInterval);
    probe_at_ = time + interval_;
    counters_.add(Counter::probes);
    return seal(notice_, Kind::probe, 0);
  }
  if (owes_acknowledgement_ || std::exchange(owes_repeat_, false))
    return seal(notice_, Kind::acknowledgement, 0);
  return std::nullopt;
}

Bytes ReliableStream::send_frame(uint32_t number, Nanoseconds time) {
  restart_timer(time);
  return seal(outgoing_[index_of(number)], Kind::frame, number);
}

Bytes ReliableStream::seal(Slot& slot, Kind kind, uint32_t number) {
  slot.serial = ++serial_;
  store(&slot.bytes[slot.size],
        Trailer{settings_.session, serial_, echo_, number, consumed_, held_, kind, 0});
  size_t checked = slot.size + offsetof(Trailer, crc);
  if (settings_.has_crc) store(&slot.bytes[checked], crc32(Bytes(slot.bytes).first(checked)));
  told_consumed_ = consumed_;
  has_news_ = owes_acknowledgement_ = false;
  counters_.add(Counter::sent);
  return Bytes(slot.bytes).first(slot.size + sizeof(Trailer));
}

void ReliableStream::restart_timer(Nanoseconds time) {
  interval_ = kFirstProbe;
  probe_at_ = time + interval_;
}

}  // namespace qpulink
