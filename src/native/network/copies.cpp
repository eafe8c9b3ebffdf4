// A copy is a request, the data to write, a one-byte verdict, and the data that was read. An empty frame is a
// fence: it ends a copy that was abandoned, and the server echoes it.
#include "network/copies.hpp"

#include <algorithm>
#include <utility>

namespace qpulink {
namespace {

constexpr Nanoseconds kBetweenChecks = 50 * kMillisecond, kUntilWoken = 3600 * kSecond;
constexpr std::byte kAllowed{1}, kRefused{0};

struct Pipe {
  Channel& channel;
  CopyClient::Check check{};

  void await(Event event, Urgency urgency = Urgency::spin) {
    while (!channel.wait(event, check ? kBetweenChecks : kUntilWoken, urgency))
      if (check) check();
  }

  void send(Bytes data) {
    do {
      if (channel.reserve().empty()) await(Event::room);
      std::span<std::byte> frame = channel.reserve();
      size_t size = std::min(frame.size(), data.size());
      std::copy_n(data.data(), size, frame.data());
      channel.post(size);
      data = data.subspan(size);
    } while (!data.empty());
  }

  // With no destination, the data is dropped. False if a fence comes first.
  bool receive(std::byte* destination, uint64_t size, Urgency urgency = Urgency::spin) {
    for (uint64_t done = 0; done < size;) {
      await(Event::frame, urgency);
      Bytes frame = channel.poll().value();
      if (frame.size() > size - done) throw LinkFault("the peer sent more than the copy holds");
      if (destination) std::ranges::copy(frame, destination + done);
      done += frame.size();
      channel.consume();
      if (frame.empty()) return false;
    }
    return true;
  }
};

}  // namespace

void CopyClient::write(uint64_t key, uint64_t offset, Bytes source, const Check& check) {
  copy({true, key, offset, source.size()}, source, {}, check);
}

void CopyClient::read(uint64_t key, uint64_t offset, std::span<std::byte> destination, const Check& check) {
  copy({false, key, offset, destination.size()}, {}, destination, check);
}

void CopyClient::copy(const CopyRequest& request, Bytes source, std::span<std::byte> destination,
                      const Check& check) {
  std::lock_guard guard(mutex_);
  Pipe pipe{*channel_, check};
  if (std::exchange(is_unfinished_, true)) {
    if (!has_fence_out_) pipe.send({});
    has_fence_out_ = true;
    pipe.receive(nullptr, UINT64_MAX);
    has_fence_out_ = false;
  }
  pipe.send(std::as_bytes(std::span(&request, 1)));
  if (!source.empty()) pipe.send(source);
  std::byte verdict = kRefused;
  pipe.receive(&verdict, 1);
  if (verdict == kAllowed && !pipe.receive(destination.data(), destination.size()))
    throw LinkFault("the peer cut a copy short");
  is_unfinished_ = false;
  channel_->flush();
  if (verdict != kAllowed) throw LinkFault("the peer refused a copy: it has no such memory");
}

void CopyServer::run() {
  try {
    for (;;) serve_copy();
  } catch (const LinkFault&) {  // the client learns of it from its own end
  }
}

void CopyServer::serve_copy() {
  Pipe pipe{*channel_};
  CopyRequest request;
  if (!pipe.receive(reinterpret_cast<std::byte*>(&request), sizeof request, Urgency::sleep))
    return pipe.send({});
  std::shared_ptr<Mapping> memory = find(request.key);
  std::span<std::byte> bytes = memory ? memory->bytes() : std::span<std::byte>();
  bool allowed = memory && request.offset <= bytes.size() && request.size <= bytes.size() - request.offset;
  if (request.is_write && !pipe.receive(allowed ? bytes.data() + request.offset : nullptr, request.size))
    return pipe.send({});
  pipe.send({allowed ? &kAllowed : &kRefused, 1});
  if (allowed && !request.is_write && request.size) pipe.send(bytes.subspan(request.offset, request.size));
}

void CopyServer::expose(uint64_t key, std::shared_ptr<Mapping> memory) {
  std::lock_guard guard(mutex_);
  regions_[key] = std::move(memory);
}

void CopyServer::withdraw(uint64_t key) {
  std::lock_guard guard(mutex_);
  regions_.erase(key);
}

std::shared_ptr<Mapping> CopyServer::find(uint64_t key) {
  std::lock_guard guard(mutex_);
  auto found = regions_.find(key);
  return found == regions_.end() ? nullptr : found->second;
}

}  // namespace qpulink
