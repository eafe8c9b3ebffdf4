#include "network/bare_channel.hpp"

namespace qpulink {

BareChannel::BareChannel(std::shared_ptr<Port> port, Settings settings, std::shared_ptr<Counters> counters)
    : PortChannel(std::move(port), std::move(counters)),
      settings_(settings),
      outgoing_(settings.longest_frame) {
  if (settings.longest_frame < std::max(sizeof(Header), settings.padded_size))
    throw std::invalid_argument("a bare channel's frames are too short");
}

std::span<std::byte> BareChannel::reserve() { return has_room() ? outgoing_ : std::span<std::byte>(); }

void BareChannel::post(size_t size) {
  std::span<std::byte> frame = std::span(outgoing_).first(std::max(size, settings_.padded_size));
  std::ranges::fill(frame.subspan(size), std::byte{0});
  if (settings_.is_caller) {
    Header previous = std::exchange(newest_, load<Header>(frame.data()));
    if (unanswered_++ == 0 || newest_.timestamp != previous.timestamp) heard_at_ = now();
  }
  std::lock_guard guard(mutex_);
  if (!port_) return;
  counters_->add(Counter::sent);
  port_->send(frame);
  port_->flush();
}

// What is not a frame for this end gets no answer, or two servers could answer each other for ever.
std::optional<Bytes> BareChannel::poll() {
  std::lock_guard guard(mutex_);
  while (port_ && !has_frame_) {
    std::optional<Bytes> message = port_->receive();
    if (!message) break;
    incoming_.assign(message->begin(), message->end());
    Magic expected = settings_.is_caller ? Magic::response : Magic::request;
    has_frame_ = incoming_.size() >= sizeof(Header) && load<Header>(incoming_.data()).magic == expected;
    counters_->add(has_frame_ ? Counter::received : Counter::corrupt);
    if (has_frame_ && unanswered_) count_reply(load<Header>(incoming_.data()));
  }
  return has_frame_ ? std::optional<Bytes>(incoming_) : std::nullopt;
}

// Slots are served in order, so a reply also frees those of any earlier requests that were lost.
void BareChannel::count_reply(const Header& reply) {
  bool is_current = reply.timestamp == newest_.timestamp;
  unanswered_ = is_current ? std::min(unanswered_, newest_.request_id - reply.request_id) : unanswered_ - 1;
  heard_at_ = now();
}

void BareChannel::close() {
  std::lock_guard guard(mutex_);
  port_.reset();
  sleeper_.close();
}

bool BareChannel::has(Event event) {
  return (event != Event::frame && has_room()) || (poll() && event != Event::room);
}

bool BareChannel::look(Event event, Nanoseconds time, Urgency) {
  if (has(event)) return true;
  if (unanswered_ && time - heard_at_ > settings_.patience) {
    is_lost_ = true;
    throw PeerFault(
        "it did not answer a call in time, and a call to someone else's server is never sent again");
  }
  std::lock_guard guard(mutex_);
  if (!port_) throw PeerFault("the link was closed");
  return false;
}

void BareChannel::sleep(Event event, Nanoseconds timeout) {
  std::unique_lock guard(mutex_);
  if (!port_) return;
  int descriptor = port_->arm();
  guard.unlock();
  if (!has(event)) sleeper_.sleep(unanswered_ ? std::min(timeout, 20 * kMillisecond) : timeout, descriptor);
}

}  // namespace qpulink
