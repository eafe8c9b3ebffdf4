#include "network/reliable_channel.hpp"

namespace qpulink {
namespace {

constexpr Nanoseconds kKeeperTick = 20 * kMillisecond;
// A user that keeps finding frames still reads on now and then, since a probe may be queued behind them.
constexpr Nanoseconds kDrainEvery = kMillisecond;
constexpr int kLongestDrain = 1024, kLooksAtOnce = 8;

}  // namespace

ReliableChannel::ReliableChannel(std::shared_ptr<Port> port, ReliableStream::Settings settings, bool is_bulk,
                                 std::shared_ptr<Counters> counters)
    : PortChannel(std::move(port), std::move(counters)),
      stream_(settings, *counters_),
      batch_(is_bulk ? Port::kBatch : 1),
      keeper_([this] { keep(); }) {}

// Between a frame's arrival and the answer's departure, only `post` takes the lock, and none reads the clock.
std::span<std::byte> ReliableChannel::reserve() {
  if (!buffer_.empty()) return buffer_;
  auto guard = take_over();
  if (!stream_.has_room()) exchange(now(), Event::room);
  return buffer_ = stream_.reserve();
}

[[gnu::flatten]] void ReliableChannel::post(size_t size) {
  auto guard = take_over();
  stream_.post(size);
  if (stream_.unsent() >= batch_) {
    transmit(drained_at_);
    Nanoseconds time = now();
    stream_.restart_timer(time);
    if (batch_ > 1) exchange(time, Event::nothing);  // so that a loss is mended before the window closes
  }
  buffer_ = stream_.reserve();
  __builtin_prefetch(buffer_.data(), 1);
}

void ReliableChannel::flush() {
  auto guard = take_over();
  if (batch_ > 1) stream_.acknowledge();  // a copy has no later frame to carry that
  transmit(now());
}

std::optional<Bytes> ReliableChannel::poll() {
  if (frame_) return frame_;
  auto guard = take_over();
  exchange(now(), Event::frame);
  return frame_ = stream_.poll();
}

void ReliableChannel::consume() {
  frame_.reset();
  consumed_.store(consumed_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void ReliableChannel::close() {
  {
    std::lock_guard guard(mutex_);
    port_.reset();
    is_in_use_ = false;
  }
  keeper_bell_.close();
  sleeper_.close();
  std::call_once(joined_, [this] { keeper_.join(); });
}

bool ReliableChannel::is_lost() {
  std::lock_guard guard(mutex_);
  return stream_.is_lost();
}

[[gnu::flatten]] bool ReliableChannel::look(Event event, Nanoseconds time, Urgency urgency) {
  auto guard = take_over();
  stream_.expect_frame(urgency == Urgency::spin && !has(event));
  for (int i = 0; i == 0 || (i < kLooksAtOnce && !has(event)); i++) exchange(time, event);
  if ((frame_ = stream_.poll())) stream_.expect_frame(false);
  if (is_over()) throw PeerFault(port_ ? "it stopped answering" : "the link was closed");
  return has(event);
}

void ReliableChannel::sleep(Event event, Nanoseconds timeout) {
  {
    std::lock_guard guard(mutex_);
    if (has(event) || is_over()) return;
    awaited_ = event;
    is_in_use_ = false;
  }
  keeper_bell_.ring();
  sleeper_.sleep(timeout);
}

std::unique_lock<std::mutex> ReliableChannel::take_over() {
  std::unique_lock guard(mutex_);
  is_in_use_.store(port_ != nullptr, std::memory_order_relaxed);
  awaited_ = Event::nothing;
  stream_.expect_frame(false);
  catch_up();
  if (std::exchange(keeper_drives_, false)) keeper_bell_.ring();
  return guard;
}

void ReliableChannel::catch_up() {
  for (; settled_ != consumed_.load(std::memory_order_acquire); settled_++) stream_.consume();
}

bool ReliableChannel::has(Event event) const {
  if (event == Event::nothing) return false;
  return (event != Event::room && stream_.poll()) || (event != Event::frame && stream_.has_room());
}

// Takes in what has come, stopping early if that is `enough`, and sends what is due. True if none is left.
bool ReliableChannel::exchange(Nanoseconds time, Event enough) {
  if (!port_) return true;
  if (batch_ == 1 && enough == Event::frame && !has(Event::frame)) port_->prepare();
  if (time - drained_at_ > kDrainEvery) enough = Event::nothing;
  bool drained = false;
  for (int i = 0; i < kLongestDrain && !drained && !has(enough); i++) {
    std::optional<Bytes> message = port_->receive();
    if (message) stream_.accept(*message, time);
    drained = !message;
  }
  if (drained) drained_at_ = time;
  if (drained || batch_ > 1 || enough != Event::frame) transmit(time);  // or else it can go with the answer
  return drained;
}

void ReliableChannel::transmit(Nanoseconds time) {
  if (!port_) return;
  std::optional<Bytes> message = stream_.next_message(time);
  if (!message) return;
  for (; message; message = stream_.next_message(time)) port_->send(*message);
  port_->flush();
}

void ReliableChannel::keep() {
  for (;;) {
    while (is_in_use_.exchange(false)) keeper_bell_.sleep(kKeeperTick);
    std::unique_lock guard(mutex_);
    if (is_over()) return sleeper_.ring();
    catch_up();
    int descriptor = port_->arm();
    Nanoseconds time = now();
    stream_.acknowledge();
    bool drained = exchange(time, Event::nothing);
    if (has(awaited_)) sleeper_.ring();
    if (!drained || is_over()) continue;
    Nanoseconds timeout = std::min(stream_.deadline() - time, 3600 * kSecond);
    keeper_drives_ = true;
    guard.unlock();
    keeper_bell_.sleep(timeout, descriptor);
  }
}

}  // namespace qpulink
