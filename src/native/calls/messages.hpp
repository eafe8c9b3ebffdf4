// Splits a payload over frames, and joins it again.
#pragma once

#include <algorithm>

#include "link/channel.hpp"
#include "wire/frame.hpp"

namespace qpulink {

struct Message {
  Header header;
  Bytes payload;
  bool intact = true;  // if not, there is no payload, and the header may be anything
};

// Sends one message at a time, as far as the channel has room. The payload must outlive the sending.
class MessageSender {
 public:
  explicit MessageSender(Channel& channel) : channel_(channel) {}

  bool busy() const { return busy_; }

  void begin(Magic magic, uint32_t code, uint32_t request_id, uint64_t timestamp, Bytes payload) {
    header_ = {magic, code, uint32_t(payload.size()), request_id, timestamp};
    rest_ = payload;
    busy_ = true;
  }

  // True once the whole message is out.
  bool push() {
    while (busy_) {
      std::span<std::byte> frame = channel_.reserve();
      if (frame.empty()) return false;
      size_t size = std::min(rest_.size(), frame.size() - sizeof(Header));
      store(frame.data(), header_);
      std::copy_n(rest_.data(), size, frame.data() + sizeof(Header));
      channel_.post(sizeof(Header) + size);
      rest_ = rest_.subspan(size);
      busy_ = !rest_.empty();
      header_.magic = Magic::continuation;
      header_.code = header_.length - uint32_t(rest_.size());
    }
    return true;
  }

 private:
  Channel& channel_;
  Header header_{};
  Bytes rest_;
  bool busy_ = false;
};

// A message that fits one frame is read in place. A new message drops an unfinished one, which is what a
// cancelled sender leaves behind.
class MessageReceiver {
 public:
  explicit MessageReceiver(Channel& channel) : channel_(channel) {}

  // Hands the next whole message, if there is one, to `take`. Its payload lasts until that returns.
  template <class Take>
  bool receive(Take&& take) {
    while (std::optional<Bytes> frame = channel_.poll()) {
      std::optional<Message> message = add(*frame);
      if (message) take(*message);
      channel_.consume();
      if (message) return true;
    }
    return false;
  }

 private:
  std::optional<Message> add(Bytes frame) {
    if (frame.size() < sizeof(Header)) return broken({});
    Header header = load<Header>(frame.data());
    Bytes data = frame.subspan(sizeof(Header));
    if (header.magic == Magic::continuation || header.length > data.size()) return add_part(header, data);
    joining_ = false;
    return Message{header, data.first(header.length)};  // a peer may pad its frames
  }

  [[gnu::noinline]] std::optional<Message> add_part(const Header& header, Bytes data) {
    if (header.magic != Magic::continuation) {
      if (header.length > kMaxPayload) return broken(header);
      first_ = header;
      joined_.clear();
      joining_ = true;
    } else if (!joining_ || header.request_id != first_.request_id || header.code != joined_.size()) {
      return broken(header);
    }
    data = data.first(std::min(data.size(), first_.length - joined_.size()));
    joined_.insert(joined_.end(), data.begin(), data.end());
    joining_ = joined_.size() < first_.length;
    if (joining_) return std::nullopt;
    return Message{first_, joined_};
  }

  Message broken(const Header& header) {
    joining_ = false;
    return {header, {}, false};
  }

  Channel& channel_;
  Header first_{};
  std::vector<std::byte> joined_;
  bool joining_ = false;
};

}  // namespace qpulink
