// A channel to someone else's endpoint: one frame a message, with nothing added, retried or filtered.
#pragma once

#include "network/port_channel.hpp"
#include "wire/frame.hpp"

namespace qpulink {

class BareChannel final : public PortChannel {
 public:
  struct Settings {
    bool is_caller;
    size_t longest_frame;
    size_t padded_size;    // shorter frames are padded with zeros
    uint32_t slots;        // a caller has at most this many requests unanswered
    Nanoseconds patience;  // for each of those
  };

  BareChannel(std::shared_ptr<Port> port, Settings settings, std::shared_ptr<Counters> counters);

  std::optional<size_t> foreign_capacity() const override { return settings_.longest_frame; }
  std::span<std::byte> reserve() override;
  void post(size_t size) override;
  void flush() override {}
  std::optional<Bytes> poll() override;
  void consume() override { has_frame_ = false; }
  void close() override;
  bool is_lost() override { return is_lost_; }

 private:
  bool look(Event event, Nanoseconds time, Urgency urgency) override;
  void sleep(Event event, Nanoseconds timeout) override;
  void count_reply(const Header& reply);
  bool has(Event event);
  bool has_room() const { return unanswered_ < settings_.slots; }

  Settings settings_;
  std::vector<std::byte> outgoing_, incoming_;
  bool has_frame_ = false;
  Header newest_{};  // of the requests
  uint32_t unanswered_ = 0;
  Nanoseconds heard_at_ = 0;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace qpulink
