// A channel whose peer sends the rest of the input, a frame a piece, and then is gone.
#pragma once

#include "input.hpp"
#include "link/channel.hpp"

namespace qpulink {

class ScriptedChannel final : public Channel {
 public:
  static constexpr size_t kCapacity = 256;

  ScriptedChannel(Input& input, bool is_foreign) : input_(input), is_foreign_(is_foreign) {}

  std::optional<size_t> foreign_capacity() const override {
    return is_foreign_ ? std::optional(kCapacity) : std::nullopt;
  }

  std::span<std::byte> reserve() override { return outgoing_; }
  void post(size_t size) override {
    check(size <= kCapacity, "a frame overflows its slot");
    posted++;
  }
  void flush() override {}

  std::optional<Bytes> poll() override {
    if (!incoming_ && !input_.is_empty()) incoming_ = input_.piece();
    return incoming_ ? std::optional<Bytes>(*incoming_) : std::nullopt;
  }
  void consume() override {
    check(incoming_.has_value(), "a frame was consumed twice");
    incoming_.reset();
    consumed++;
  }

  bool wait(Event event, Nanoseconds, Urgency) override {
    if (event == Event::frame && !poll()) throw PeerFault("the input has ended");
    return true;
  }
  void interrupt() override {}

  size_t posted = 0, consumed = 0;

 private:
  Input& input_;
  bool is_foreign_;
  Piece outgoing_ = Piece(kCapacity);
  std::optional<Piece> incoming_;
};

}  // namespace qpulink
