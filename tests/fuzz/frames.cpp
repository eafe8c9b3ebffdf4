// Frames from a peer, to a dispatcher or a caller, with any signature and in either layout.
// The input is a byte of options, the parameters' type codes, the results' type codes, and then frames.
#include "calls/caller.hpp"
#include "calls/dispatcher.hpp"
#include "calls/packed_handler.hpp"
#include "scripted_channel.hpp"

using namespace qpulink;

namespace {

enum Option : uint8_t { kIsCaller = 1, kIsForeign = 2, kIsPacked = 4 };
constexpr uint32_t kFunction = 1, kNotice = 2;
constexpr uint64_t kLaunch = 1;
constexpr size_t kMostTypes = 8;

std::vector<Type> read_types(Input& input, bool are_results) {
  std::vector<Type> types;
  for (std::byte code : input.piece())
    if (auto type = Type::from_code(uint32_t(code)); type && !(are_results && type->shape == Shape::out))
      types.push_back(*type);
  types.resize(std::min(types.size(), kMostTypes));
  return types;
}

void read_value(PayloadReader& reader, Type type) {
  if (type.shape == Shape::scalar)
    return check(fits(type.scalar, reader.scalar(type.scalar)), "a bad scalar");
  Elements elements = reader.vector(type.scalar);
  Piece unpacked(elements.count * size_of(type.scalar));
  elements.unpack(unpacked.data());
  for (size_t i = 0; i < elements.count; i++)
    check(elements[i] == load_word(type.scalar, &unpacked[i * size_of(type.scalar)]), "two readings differ");
}

// Every vector is three elements long.
void write_values(PayloadWriter& writer, const std::vector<Type>& types) {
  for (Type type : types) {
    if (type.shape != Shape::scalar) writer.count(3);
    if (type.shape != Shape::out)
      writer.elements(type.scalar, type.shape == Shape::scalar ? 1 : 3, [](size_t) { return Word{0}; });
  }
}

struct Reading final : Handler {
  explicit Reading(const Signature& signature) : Handler(signature, false) {}

  void call(Bytes request, PayloadWriter& reply) override {
    PayloadReader reader(request);
    write_values(reply, signature_.results);
    for (Type type : signature_.parameters) {
      if (type.shape != Shape::out) {
        read_value(reader, type);
        continue;
      }
      Scalar word = type.scalar == Scalar::boolean ? Scalar::i8 : type.scalar;  // bit by bit is slow
      Piece zeros(packed_size(type.scalar, reader.out_count(type.scalar)));
      reply.pack(word, zeros.size() / size_of(word), zeros.data());
    }
    reader.finish();
  }
};

struct Unlocked final : Interpreter {
  void lock() override {}
  void unlock() override {}
  void report(uint32_t, const CallFault&) override {}
  void begin_launch() override {}
};

void dispatch(std::shared_ptr<ScriptedChannel> channel, const Signature& signature, bool is_packed) {
  std::shared_ptr<Handler> handler = std::make_shared<Reading>(signature);
  if (is_packed) handler = std::make_shared<PackedHandler>(handler);
  Dispatcher dispatcher(channel);
  dispatcher.prepare(0, {{kFunction, handler}, {kNotice, std::make_shared<Reading>(Signature{})}});
  Unlocked interpreter;
  dispatcher.run(interpreter);
  check(!channel->poll(), "the dispatcher gave up early");
  if (channel->foreign_capacity())
    check(channel->posted <= channel->consumed, "someone else's caller got more replies than it asked for");
}

void read_reply(const Signature& signature, Bytes reply) {
  PayloadReader reader(reply);
  for (Type type : signature.results) read_value(reader, type);
  for (Type type : signature.parameters)
    if (type.shape == Shape::out)
      check(fits(type.scalar, reader.elements(type.scalar, 3)[2]), "a bad element");
  reader.finish();
}

// Calls with no result alternate with the signature's.
void call(std::shared_ptr<ScriptedChannel> channel, const Signature& signature, bool is_packed) {
  Caller caller(channel, kLaunch);
  LatencyHistogram latency;
  Callee callee(caller, kFunction, signature, is_packed, latency),
      notice(caller, kNotice, {}, false, latency);
  PayloadWriter request;
  write_values(request, signature.parameters);
  try {
    while (!caller.greet()) caller.wait(0);
    for (int i = 0; i < 4 && !caller.failure(); i++) {
      check(caller.start(notice, 0, {}) && caller.start(callee, 1, request.bytes()), "a request is stuck");
      if (!callee.has_reply) continue;
      while (!caller.collect(callee)) caller.wait(0);
      read_reply(signature, callee.reply);
    }
    while (!caller.finish()) caller.wait(0);
  } catch (const LinkFault&) {
  } catch (const MarshalFault&) {
  }
  check(latency.count() <= 8, "a call was answered twice");
}

// Whatever the packed layout accepts, it must give back.
void repack(const Signature& signature, Bytes frame) {
  Bytes packed = frame.subspan(std::min(frame.size(), sizeof(Header)));
  PackedCodec codec(signature);
  Piece aligned;
  try {
    aligned = copy_of(codec.unpack_request(packed));
  } catch (const MarshalFault&) {
    return;
  }
  check(std::ranges::equal(codec.pack_request(aligned), packed), "a packed request changed on a round trip");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input(data, size);
  uint8_t options = input.byte();
  Signature signature{read_types(input, false), read_types(input, true)};
  auto channel = std::make_shared<ScriptedChannel>(input, options & kIsForeign);
  if (options & kIsPacked && channel->poll()) repack(signature, *channel->poll());
  (options & kIsCaller ? call : dispatch)(channel, signature, options & kIsPacked);
  return 0;
}
