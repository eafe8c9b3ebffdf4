// The host's end of the calls: answers the requests on one channel, one at a time and in order.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "calls/handler.hpp"
#include "calls/messages.hpp"

namespace qpulink {

struct Route {
  uint32_t function_id;
  std::shared_ptr<Handler> handler;
};

// What the dispatcher needs of Python.
class Interpreter {
 public:
  virtual ~Interpreter() = default;
  virtual void lock() = 0;
  virtual void unlock() = 0;
  // Sets aside the exception that a failed callback left, if it left one. The lock is held.
  virtual void keep_exception() = 0;
  // The lock may or may not be held.
  virtual void begin_launch() = 0;
};

class Dispatcher {
 public:
  explicit Dispatcher(std::shared_ptr<Channel> channel)
      : channel_(std::move(channel)), receiver_(*channel_), sender_(*channel_) {}

  // Answers until it is stopped. The interpreter is unlocked on entry and on return.
  void run(Interpreter& interpreter);

  // These are for other threads. Launch numbers only ever grow.
  void prepare(uint64_t launch, std::vector<Route> routes);
  void abandon(uint64_t launch);  // its remaining calls are skipped
  void stop();
  bool is_idle() const { return finished_ >= prepared_; }
  // The function id of the callback that is running now.
  std::optional<uint32_t> running() const;

 private:
  using Routes = std::shared_ptr<const std::vector<Route>>;
  static constexpr uint64_t kNothing = UINT64_MAX;

  void take(const Message& message);
  void mark(const Header& header);
  void acknowledge();
  Status answer(const Message& message, Handler* handler);
  Status fail(Status status, std::string_view text);
  Handler* find(uint32_t function_id) const;
  void adopt_routes();
  void send(Magic magic, uint32_t code, uint32_t request_id, uint64_t timestamp, Bytes payload);
  void finish_sending();
  void idle();
  void hold_interpreter(bool hold);

  std::shared_ptr<Channel> channel_;
  MessageReceiver receiver_;
  MessageSender sender_;
  PayloadWriter reply_;
  Routes routes_;
  Interpreter* interpreter_ = nullptr;
  bool holds_interpreter_ = false;
  uint32_t calls_while_held_ = 0;
  uint64_t launch_ = 0;  // the one that is open, or 0
  bool launch_failed_ = false;

  // Within a launch the caller is our own, and takes one reply for a backlog of calls with no result.
  struct {
    uint32_t count, function_id, request_id;
    uint64_t timestamp;
  } owed_{};

  std::mutex mutex_;
  Routes prepared_routes_;
  std::atomic<uint64_t> prepared_ = 0, abandoned_ = 0, finished_ = 0, running_ = kNothing;
  std::atomic<bool> stopped_ = false;
};

}  // namespace qpulink
