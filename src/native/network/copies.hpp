// Copies to and from the peer's memory, as frames on a channel of their own.
//
// The data lands in the channel's ring, and is checked before it reaches its region. On an unreliable
// connection a write straight to the region could arrive late or twice, and undo a newer one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "link/channel.hpp"
#include "link/mapping.hpp"

namespace qpulink {

struct CopyRequest {
  uint64_t is_write, key, offset, size;
};

// A copy is complete on return. It throws a PeerFault, or a LinkFault if the peer refuses it.
class CopyClient {
 public:
  // Called now and then while a copy stalls. If it throws, that copy is abandoned, and the next one works.
  using Check = std::function<void()>;

  explicit CopyClient(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  void write(uint64_t key, uint64_t offset, Bytes source, const Check& check);
  void read(uint64_t key, uint64_t offset, std::span<std::byte> destination, const Check& check);

 private:
  void copy(const CopyRequest& request, Bytes source, std::span<std::byte> destination, const Check& check);

  std::shared_ptr<Channel> channel_;
  std::mutex mutex_;
  bool is_unfinished_ = false, has_fence_out_ = false;
};

// Serves one client, until the channel ends.
class CopyServer {
 public:
  explicit CopyServer(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  void run();
  // For other threads.
  void expose(uint64_t key, std::shared_ptr<Mapping> memory);
  void withdraw(uint64_t key);

 private:
  void serve_copy();
  std::shared_ptr<Mapping> find(uint64_t key);

  std::shared_ptr<Channel> channel_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Mapping>> regions_;
};

}  // namespace qpulink
