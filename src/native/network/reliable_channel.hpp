// A channel to one of our own endpoints: a reliable stream over a port.
//
// Whoever uses the channel also drives it, so a call wakes no thread. While that user is asleep or busy
// elsewhere, as in a slow callback, a keeper thread takes over, and the peer still gets its answers.
#pragma once

#include "network/background_thread.hpp"
#include "network/port_channel.hpp"
#include "network/reliable_stream.hpp"

namespace qpulink {

class ReliableChannel final : public PortChannel {
 public:
  // A bulk channel holds frames back until it has a batch, or is flushed or waited on.
  ReliableChannel(std::shared_ptr<Port> port, ReliableStream::Settings settings, bool is_bulk,
                  std::shared_ptr<Counters> counters);
  ~ReliableChannel() override { close(); }

  std::span<std::byte> reserve() override;
  void post(size_t size) override;
  void flush() override;
  std::optional<Bytes> poll() override;
  void consume() override;
  void close() override;
  bool is_lost() override;

 private:
  bool look(Event event, Nanoseconds time, Urgency urgency) override;
  void sleep(Event event, Nanoseconds timeout) override;

  std::unique_lock<std::mutex> take_over();
  void catch_up();
  bool has(Event event) const;
  bool is_over() const { return !port_ || stream_.is_lost(); }
  bool exchange(Nanoseconds time, Event enough);
  void transmit(Nanoseconds time);
  void keep();

  ReliableStream stream_;
  uint32_t batch_;
  Nanoseconds drained_at_ = 0;

  // The user's own, with no lock.
  std::optional<Bytes> frame_;
  std::span<std::byte> buffer_;
  std::atomic<uint32_t> consumed_ = 0;
  uint32_t settled_ = 0;  // how many of those the stream has been told of

  Bell keeper_bell_;
  std::atomic<bool> is_in_use_ = false;  // since the keeper last looked
  bool keeper_drives_ = false;
  Event awaited_ = Event::nothing;  // by a user that sleeps
  std::once_flag joined_;
  BackgroundThread keeper_;
};

}  // namespace qpulink
