// Messages to a reliable stream that is in use. The input is a byte that picks the window, and then messages.
// Each follows a byte of things to do first.
#include "input.hpp"
#include "network/crc32.hpp"
#include "network/reliable_stream.hpp"

using namespace qpulink;

namespace {

using Trailer = ReliableStream::Trailer;

enum Action : uint8_t { kSeal = 1, kPost = 2, kFill = 4, kConsume = 8, kAcknowledge = 16, kWait = 32 };
constexpr size_t kLongestFrame = 16, kLongestMessage = kLongestFrame + sizeof(Trailer);
constexpr uint32_t kStart = -2u;

void post(ReliableStream& stream, size_t size) {
  std::ranges::fill(stream.reserve().first(size), std::byte{1});
  stream.post(size);
}

void transmit(ReliableStream& stream, Nanoseconds time, uint32_t window, uint32_t posted) {
  for (uint32_t burst = 0; std::optional<Bytes> message = stream.next_message(time); burst++) {
    check(burst < window + 3, "the stream sends without pause");
    check(copy_of(*message).size() <= kLongestMessage, "a message is too long");
    auto trailer = load<Trailer>(message->last(sizeof(Trailer)).data());
    if (trailer.kind != ReliableStream::Kind::frame) continue;
    check(posted - (trailer.number - kStart) - 1 < std::min(window, posted),
          "a frame outside the window left");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input(data, size);
  uint32_t window = 1u << input.byte() % 7, posted = 0;
  Counters counters;
  ReliableStream stream({kLongestMessage, 1, 2, 2 * kMillisecond, window, kStart}, counters);
  uint64_t consumed = 0;
  for (Nanoseconds time = 0; !input.is_empty(); time += kMicrosecond) {
    uint8_t actions = input.byte();
    for (uint32_t left = actions & kFill ? window : bool(actions & kPost); left && stream.has_room(); left--)
      post(stream, posted++ % (kLongestFrame + 1));
    for (; actions & kConsume && stream.poll(); stream.consume(), consumed++)
      check(copy_of(*stream.poll()).size() <= kLongestFrame, "a frame is too long");
    if (actions & kAcknowledge) stream.acknowledge();
    if (actions & kWait) time += kMillisecond;
    transmit(stream, time, window, posted);

    Piece message = input.piece();
    if (actions & kSeal && message.size() >= 4)
      store(&message[message.size() - 4], crc32(Bytes(message).first(message.size() - 4)));
    stream.accept(message, time);
    check(consumed <= counters[Counter::received], "a frame came from nowhere");
  }
  return 0;
}
