// A copy is a request, the data to write, a one-byte verdict, and the data that was read.
#include "network/copies.hpp"

#include <algorithm>

namespace qpulink {
namespace {

struct Request {
  uint64_t is_write, key, offset, size;
};

constexpr Nanoseconds kLongWait = 3600 * kSecond;
constexpr std::byte kAllowed{1}, kRefused{0};

void send(Channel& channel, Bytes data) {
  while (!data.empty()) {
    std::span<std::byte> frame = channel.reserve();
    if (frame.empty()) {
      channel.wait(Event::room, kLongWait, Urgency::spin);
      continue;
    }
    size_t size = std::min(frame.size(), data.size());
    std::copy_n(data.data(), size, frame.data());
    channel.post(size);
    data = data.subspan(size);
  }
}

// With no destination, the data is dropped.
void receive(Channel& channel, std::byte* destination, uint64_t size, Urgency urgency = Urgency::spin) {
  for (uint64_t done = 0; done < size;) {
    if (!channel.wait(Event::frame, kLongWait, urgency)) continue;
    Bytes frame = channel.poll().value();
    if (frame.size() > size - done) throw LinkFault("the peer sent more than the copy holds");
    if (destination) std::ranges::copy(frame, destination + done);
    done += frame.size();
    channel.consume();
  }
}

void send_request(Channel& channel, Request request) { send(channel, std::as_bytes(std::span(&request, 1))); }

}  // namespace

void CopyClient::write(uint64_t key, uint64_t offset, Bytes source) {
  std::lock_guard guard(mutex_);
  send_request(*channel_, {true, key, offset, source.size()});
  send(*channel_, source);
  finish({});
}

void CopyClient::read(uint64_t key, uint64_t offset, std::span<std::byte> destination) {
  std::lock_guard guard(mutex_);
  send_request(*channel_, {false, key, offset, destination.size()});
  finish(destination);
}

void CopyClient::finish(std::span<std::byte> destination) {
  std::byte verdict = kRefused;
  receive(*channel_, &verdict, 1);
  if (verdict == kAllowed) receive(*channel_, destination.data(), destination.size());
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
  Request request;
  receive(*channel_, reinterpret_cast<std::byte*>(&request), sizeof request, Urgency::sleep);
  std::shared_ptr<Mapping> memory = find(request.key);
  std::span<std::byte> bytes = memory ? memory->bytes() : std::span<std::byte>();
  bool allowed = memory && request.offset <= bytes.size() && request.size <= bytes.size() - request.offset;
  if (request.is_write) receive(*channel_, allowed ? bytes.data() + request.offset : nullptr, request.size);
  send(*channel_, {allowed ? &kAllowed : &kRefused, 1});
  if (allowed && !request.is_write) send(*channel_, bytes.subspan(request.offset, request.size));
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
