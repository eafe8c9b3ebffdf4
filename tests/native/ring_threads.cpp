// Both ends of one ring on two threads, for ThreadSanitizer: a caller and a dispatcher exchange calls of all
// sizes, with and without waiting, and with pauses that let either side fall asleep.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include "calls/caller.hpp"
#include "calls/dispatcher.hpp"
#include "link/shm_channel.hpp"

using namespace qpulink;

namespace {

constexpr uint32_t kEcho = 1, kCount = 2;
constexpr int kLaunches = 12, kCallsEach = 3000;

void check(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "ring_threads: %s\n", what);
  std::_Exit(1);
}

struct NoInterpreter final : Interpreter {
  void lock() override {}
  void unlock() override {}
  void report(uint32_t, const CallFault&) override {}
  void begin_launch() override {}
};

const Signature kEchoSignature{{{Scalar::i8, Shape::list}}, {{Scalar::i8, Shape::list}}};

struct Echo final : Handler {
  Echo() : Handler(kEchoSignature, false) {}
  void call(Bytes request, PayloadWriter& reply) override {
    Elements bytes = PayloadReader(request).vector(Scalar::i8);
    reply.count(bytes.count);
    reply.pack(Scalar::i8, bytes.count, bytes.data);
  }
};

struct Count final : Handler {
  Count() : Handler({}, false) {}
  void call(Bytes, PayloadWriter&) override {
    if (++calls % 5000 == 0) usleep(30'000);
  }
  uint64_t calls = 0;  // not atomic: the ring must order it
};

template <class Step>
void until(Caller& caller, Step step) {
  while (!step()) check(caller.wait(30 * kSecond), "a wake-up was lost");
}

}  // namespace

int main() {
  int descriptor = memfd_create("ring", 0);
  check(ftruncate(descriptor, sizeof(Ring)) == 0, "no shared memory");
  auto memory =
      std::make_shared<Mapping>(descriptor, sizeof(Ring));  // one mapping, so that TSan sees both ends
  auto channel = std::make_shared<ShmChannel>(memory, End::controller);
  auto counter = std::make_shared<Count>();
  Dispatcher dispatcher(std::make_shared<ShmChannel>(memory, End::host));
  NoInterpreter interpreter;
  std::thread host([&] { dispatcher.run(interpreter); });

  std::mt19937 random(1);
  uint64_t counted = 0;
  for (uint64_t launch = 1; launch <= kLaunches; launch++) {
    dispatcher.prepare(launch, {{kEcho, std::make_shared<Echo>()}, {kCount, counter}});
    Caller caller(channel, launch);
    LatencyHistogram latency;
    Callee echo(caller, kEcho, kEchoSignature, false, latency), count(caller, kCount, {}, false, latency);
    PayloadWriter request;
    until(caller, [&] { return caller.greet(); });
    for (int i = 0; i < kCallsEach; i++) {
      Callee& callee = random() % (launch % 2 ? 2 : 400) ? count : echo;
      size_t size = random() % 300 ? random() % 600 : 100'000;
      request.clear();
      request.count(size);
      request.elements(Scalar::i8, size, [&](size_t k) { return (k + size_t(i)) % 101; });
      until(caller, [&] { return caller.can_start(); });
      if (!caller.start(callee, 0, request.bytes())) until(caller, [&] { return caller.resume(); });
      if (i == kCallsEach / 2) caller.attend(), usleep(30'000);
      counted += &callee == &count;
      if (&callee == &count) continue;
      until(caller, [&] { return caller.collect(echo); });
      check(std::ranges::equal(echo.reply, request.bytes()), "an echo differs");
    }
    until(caller, [&] { return caller.finish(); });
    check(!caller.failure() && latency.count() == kCallsEach && counter->calls == counted, "a call was lost");
    if (launch % 3 == 0) dispatcher.abandon(launch);
  }
  dispatcher.stop();
  host.join();
  std::printf("ring_threads: %d calls answered\n", kLaunches * kCallsEach);
}
