// Two reliable channels on loopback, for ThreadSanitizer: frames are echoed over a faulty path, with pauses
// that hand each channel to its keeper, and then another thread closes the channels under their users.
#include <random>

#include "check.hpp"
#include "network/faulty_port.hpp"
#include "network/reliable_channel.hpp"
#include "network/udp_port.hpp"

using namespace qpulink;

namespace {

constexpr size_t kLongestMessage = 256;
constexpr uint64_t kRounds = 6, kFramesEach = 2000, kLongestBurst = 100;
constexpr FaultRates kFaults{0.05, 0.05, 0.05, 0.02};

struct Socket {
  Socket() {
    sockaddr_in bound{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* name = reinterpret_cast<sockaddr*>(&bound);
    socklen_t size = sizeof bound;
    check(bind(descriptor.get(), name, size) == 0 && getsockname(descriptor.get(), name, &size) == 0,
          "no loopback socket");
    address = address_of(bound);
  }

  Descriptor descriptor{socket(AF_INET, SOCK_DGRAM, 0)};
  Address address;
};

ReliableChannel connect(const Socket& own, const Socket& peer, uint64_t seed, bool is_bulk,
                        std::shared_ptr<Counters> counters) {
  auto udp =
      std::make_shared<UdpPort>(own.descriptor.get(), peer.address, kLongestMessage, is_bulk, counters);
  return {std::make_shared<FaultyPort>(udp, kFaults, seed, counters),
          {kLongestMessage, own.address.port, peer.address.port, 30 * kSecond},
          is_bulk,
          counters};
}

void await(Channel& channel, Event event, Urgency urgency) {
  check(channel.wait(event, 30 * kSecond, urgency), "a wake-up was lost");
}

void send(Channel& channel, uint64_t number, Urgency urgency) {
  await(channel, Event::room, urgency);
  store(channel.reserve().data(), number);
  channel.post(sizeof number);
}

void expect(Channel& channel, uint64_t number, Urgency urgency) {
  await(channel, Event::frame, urgency);
  Bytes frame = channel.poll().value();
  check(frame.size() == sizeof number && load<uint64_t>(frame.data()) == number, "a frame is out of order");
  channel.consume();
}

// Longer than the keeper takes to notice.
void pause_at(uint64_t number, uint64_t place) {
  if (number == place) usleep(60'000);
}

// Both of these end only when the channel is closed.
void echo(Channel& channel, Urgency urgency) {
  for (uint64_t number = 0;; number++) {
    expect(channel, number, urgency);
    pause_at(number, kFramesEach / 3);
    send(channel, number, urgency);
  }
}

void ask(Channel& channel, Urgency urgency, uint64_t last, std::atomic<uint64_t>& echoed) {
  std::mt19937 random(1);
  for (uint64_t sent = 0; sent < last;) {
    uint64_t end = std::min(sent + 1 + random() % kLongestBurst, last);
    while (sent < end) send(channel, sent++, urgency);
    for (; echoed < sent; echoed++) {
      pause_at(echoed, 2 * kFramesEach / 3);
      expect(channel, echoed, urgency);
    }
  }
  await(channel, Event::frame, urgency);
  check(false, "a frame came twice");
}

template <class Work>
std::thread until_closed(Work work) {
  return std::thread([work] {
    try {
      work();
    } catch (const PeerFault& fault) {
      check(fault.what() == std::string_view("the link was closed"), fault.what());
    }
  });
}

}  // namespace

int main() {
  auto counters = std::make_shared<Counters>();
  for (uint64_t round = 0; round < kRounds; round++) {
    Urgency urgency = round % 2 ? Urgency::spin : Urgency::sleep;
    bool is_bulk = round % 3 == 2, closes_while_busy = round >= kRounds / 2;
    Socket here, there;
    ReliableChannel near = connect(here, there, 2 * round, is_bulk, counters);
    ReliableChannel far = connect(there, here, 2 * round + 1, is_bulk, counters);
    std::atomic<uint64_t> echoed = 0;
    std::thread echoer = until_closed([&] { echo(far, urgency); });
    std::thread asker =
        until_closed([&] { ask(near, urgency, closes_while_busy ? UINT64_MAX : kFramesEach, echoed); });

    for (Nanoseconds start = now(); echoed < kFramesEach; usleep(5'000))
      check(!near.is_lost() && !far.is_lost() && now() - start < 60 * kSecond, "the echoes stopped");
    std::thread rival([&] { far.close(), near.close(); });
    near.close(), far.close();
    for (std::thread* thread : {&rival, &echoer, &asker}) thread->join();
  }
  check((*counters)[Counter::retransmitted] > 0 && (*counters)[Counter::corrupt] > 0, "no fault struck");
  std::printf("channel_threads: %d frames echoed\n", int(kRounds * kFramesEach));
}
