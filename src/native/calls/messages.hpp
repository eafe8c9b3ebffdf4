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

  // These two return true once the whole message is out. If `send` does not, `push` goes on with it.
  bool send(Magic magic, uint32_t code, uint32_t request_id, uint64_t timestamp, Bytes payload) {
    if (auto frame = channel_.reserve(); frame.size() >= sizeof(Header) + payload.size()) {
      post(frame.data(), {magic, code, uint32_t(payload.size()), request_id, timestamp}, payload);
      busy_ = false;
      return true;
    }
    header_ = {magic, code, uint32_t(payload.size()), request_id, timestamp};
    rest_ = payload;
    busy_ = true;
    return push();
  }

  [[gnu::noinline]] bool push() {
    while (busy_) {
      std::span<std::byte> frame = channel_.reserve();
      if (frame.empty()) return false;
      size_t size = std::min(rest_.size(), frame.size() - sizeof(Header));
      post(frame.data(), header_, rest_.first(size));
      rest_ = rest_.subspan(size);
      busy_ = !rest_.empty();
      header_.magic = Magic::continuation;
      header_.code = header_.length - uint32_t(rest_.size());
    }
    return true;
  }

 private:
  // A load that spans two recent stores waits for every earlier store, and so for the last frame's cache
  // miss. Hence the header and a short payload are copied in the pieces in which they were just written.
  void post(std::byte* frame, const Header& header, Bytes payload) {
    constexpr size_t kShort = 4 * sizeof(Word);
    store(frame + offsetof(Header, magic), header.magic);
    store(frame + offsetof(Header, code), header.code);
    store(frame + offsetof(Header, length), header.length);
    store(frame + offsetof(Header, request_id), header.request_id);
    store(frame + offsetof(Header, timestamp), header.timestamp);
    std::byte* to = frame + sizeof(Header);
    size_t done = 0;
    for (; done < kShort && done + sizeof(Word) <= payload.size(); done += sizeof(Word))
      store(to + done, load<Word>(payload.data() + done));
    std::ranges::copy(payload.subspan(done), to + done);
    channel_.post(sizeof(Header) + payload.size());
  }

  Channel& channel_;
  Header header_{};
  Bytes rest_;
  bool busy_ = false;
};

// A message that fits one frame is read in place. A new message drops an unfinished one, which is what a
// cancelled sender leaves behind.
class MessageReceiver {
 public:
  explicit MessageReceiver(Channel& channel) : channel_(channel), joins_(!channel.foreign_capacity()) {}

  // Hands the next whole message, if there is one, to `take`. Its payload lasts until that returns.
  template <class Take>
  bool receive(Take&& take) {
    while (std::optional<Bytes> frame = channel_.poll()) {
      bool is_whole = add(*frame, take);
      channel_.consume();
      if (is_whole) return true;
    }
    return false;
  }

 private:
  template <class Take>
  bool add(Bytes frame, Take& take) {
    if (frame.size() >= sizeof(Header)) {
      Header header = load<Header>(frame.data());
      if (header.magic != Magic::continuation && header.length <= frame.size() - sizeof(Header)) {
        joining_ = false;
        take(Message{header, frame.subspan(sizeof(Header), header.length)});  // a peer may pad its frames
        return true;
      }
    }
    std::optional<Message> message = add_part(frame);
    if (message) take(*message);
    return message.has_value();
  }

  [[gnu::noinline]] std::optional<Message> add_part(Bytes frame) {
    if (frame.size() < sizeof(Header)) return broken({});
    Header header = load<Header>(frame.data());
    Bytes data = frame.subspan(sizeof(Header));
    if (header.magic != Magic::continuation) {
      if (!joins_ || header.length > kMaxPayload) return broken(header);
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
  bool joins_;
  Header first_{};
  std::vector<std::byte> joined_;
  bool joining_ = false;
};

}  // namespace qpulink
