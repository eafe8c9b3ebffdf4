#include "calls/dispatcher.hpp"

namespace qpulink {
namespace {

// Beside a busy thread, taking the GIL back costs milliseconds, so it is kept while calls keep coming.
// Python itself hands it over between bytecodes; the count covers a callback that runs none.
constexpr Nanoseconds kHoldWhileIdle = kMillisecond;
constexpr uint32_t kHoldForCalls = 1 << 16;
constexpr Nanoseconds kUntilWoken = 3600 * kSecond;
constexpr uint32_t kMaxOwed = 16;
constexpr size_t kMaxErrorText = 4096;

}  // namespace

void Dispatcher::run(Interpreter& interpreter) {
  interpreter_ = &interpreter;
  adopt_routes();
  while (!stopped_.load(std::memory_order_relaxed)) {
    if (!receiver_.receive([this](const Message& message) { take(message); })) idle();
  }
  hold_interpreter(false);
}

void Dispatcher::prepare(uint64_t launch, std::vector<Route> routes) {
  Routes fresh = std::make_shared<const std::vector<Route>>(std::move(routes));
  {
    std::lock_guard guard(mutex_);
    prepared_routes_.swap(fresh);  // the old ones may need the GIL to die, so not under the mutex
  }
  prepared_ = launch;
}

void Dispatcher::abandon(uint64_t launch) {
  abandoned_ = launch;
  channel_->interrupt();
}

void Dispatcher::stop() {
  stopped_ = true;
  channel_->interrupt();
}

std::optional<uint32_t> Dispatcher::running() const {
  uint64_t id = running_.load(std::memory_order_relaxed);
  return id == kNothing ? std::nullopt : std::optional(uint32_t(id));
}

void Dispatcher::take(const Message& message) {
  const Header& header = message.header;
  if (owed_.count && (owed_.count == kMaxOwed || owed_.function_id != header.code)) acknowledge();
  if (message.intact && (header.magic == Magic::begin || header.magic == Magic::end)) return mark(header);

  reply_.clear();
  Handler* handler = find(header.code);
  Status status = answer(message, handler);
  if (status == Status::ok && launch_ && !handler->has_reply()) {
    owed_ = {owed_.count + 1, header.code, header.request_id, header.timestamp};
    return;
  }
  owed_.count = 0;
  send(Magic::response, uint32_t(status), header.request_id, header.timestamp, reply_.bytes());
}

void Dispatcher::mark(const Header& header) {
  if (header.magic == Magic::end) {
    finished_ = std::max(finished_.load(), launch_);
    launch_ = 0;
    return;
  }
  launch_ = header.timestamp;
  launch_failed_ = false;
  adopt_routes();
  interpreter_->begin_launch();
  send(Magic::begin, 0, 0, launch_, {});
}

void Dispatcher::acknowledge() {
  owed_.count = 0;
  send(Magic::response, uint32_t(Status::ok), owed_.request_id, owed_.timestamp, {});
}

Status Dispatcher::answer(const Message& message, Handler* handler) {
  if (!message.intact || message.header.magic != Magic::request)
    return fail(Status::bad_request, "the frame is corrupt");
  if (launch_ && (launch_failed_ || launch_ <= abandoned_.load(std::memory_order_relaxed)))
    return Status::skipped;
  if (!handler) return fail(Status::unknown_function, "no callback has this function id");

  if (++calls_while_held_ > kHoldForCalls) hold_interpreter(false);
  hold_interpreter(handler->is_python());
  running_.store(message.header.code, std::memory_order_relaxed);
  Status status = Status::ok;
  try {
    handler->call(message.payload, reply_);
  } catch (const CallFault& fault) {
    hold_interpreter(true);
    interpreter_->keep_exception();
    status = fail(fault.status, fault.what());
  } catch (const std::exception& fault) {
    status = fail(Status::bad_request, fault.what());
  }
  running_.store(kNothing, std::memory_order_relaxed);
  return status;
}

// As in a Python program, nothing runs after the call that failed.
Status Dispatcher::fail(Status status, std::string_view text) {
  launch_failed_ = true;
  reply_.clear();
  reply_.pack(Scalar::i8, std::min(text.size(), kMaxErrorText),
              reinterpret_cast<const std::byte*>(text.data()));
  return status;
}

Handler* Dispatcher::find(uint32_t function_id) const {
  if (routes_)
    for (const Route& route : *routes_)
      if (route.function_id == function_id) return route.handler.get();
  return nullptr;
}

void Dispatcher::adopt_routes() {
  Routes previous = std::move(routes_);  // dies after the guard
  std::lock_guard guard(mutex_);
  routes_ = prepared_routes_;
}

void Dispatcher::send(Magic magic, uint32_t code, uint32_t request_id, uint64_t timestamp, Bytes payload) {
  if (!sender_.send(magic, code, request_id, timestamp, payload)) finish_sending();
}

void Dispatcher::finish_sending() {
  while (!sender_.push() && !stopped_) {
    if (holds_interpreter_ && channel_->wait(Event::room, kHoldWhileIdle, Urgency::spin)) continue;
    hold_interpreter(false);
    if (launch_ && launch_ <= abandoned_) return;  // nobody is reading
    channel_->wait(Event::room, kUntilWoken, Urgency::spin);
  }
}

void Dispatcher::idle() {
  if (owed_.count) return acknowledge();
  uint64_t abandoned = abandoned_;
  bool open = launch_ > abandoned;
  if (open && holds_interpreter_) {
    if (!channel_->wait(Event::frame, kHoldWhileIdle, Urgency::spin)) hold_interpreter(false);
    return;
  }
  hold_interpreter(false);
  if (finished_.load(std::memory_order_relaxed) < abandoned) finished_ = abandoned;
  channel_->wait(Event::frame, kUntilWoken, open ? Urgency::spin : Urgency::sleep);
}

void Dispatcher::hold_interpreter(bool hold) {
  if (hold == holds_interpreter_) return;
  holds_interpreter_ = hold;
  calls_while_held_ = 0;
  hold ? interpreter_->lock() : interpreter_->unlock();
}

}  // namespace qpulink
