#include "calls/compiled_handler.hpp"

#include <utility>

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "compiled callbacks rely on the calling conventions of Linux on x86-64 and aarch64"
#endif

namespace qpulink {
namespace {

uint64_t capacity_of(Scalar scalar) {
  return scalar == Scalar::boolean ? 8 * kMaxPayload : kMaxPayload / size_of(scalar);
}

template <size_t, class T>
using Repeated = T;

}  // namespace

// Both calling conventions assign integers and floats their registers independently, pass further integers
// in 8-byte stack slots, and let a callee ignore the excess. So one prototype fits every signature, at a
// tenth of libffi's cost.
struct CompiledHandler::Arguments {
  static constexpr size_t kFewIntegers = 6;  // as many as travel in registers

  Arguments() { std::fill_n(integers, kFewIntegers, 0); }  // clearing them all costs more than a short call

  Word integers[kMaxIntegers];
  double floats[kMaxFloats]{};
  size_t integer_count = 0, float_count = 0;

  void add(Word word) { integers[integer_count++] = word; }
  void add(const void* pointer) { add(reinterpret_cast<Word>(pointer)); }

  void add(Scalar scalar, Word word) {
    if (!is_float(scalar)) return add(word);
    if (scalar == Scalar::f32) word = std::bit_cast<uint32_t>(float(as_float(word)));  // the low half
    floats[float_count++] = as_float(word);
  }

  template <class Result>
  Result pass_to(void* function) {
    constexpr auto all_floats = std::make_index_sequence<kMaxFloats>();
    if (integer_count <= kFewIntegers)
      return pass<Result>(function, std::make_index_sequence<kFewIntegers>(), all_floats);
    std::fill(integers + integer_count, std::end(integers), 0);
    return pass<Result>(function, std::make_index_sequence<kMaxIntegers>(), all_floats);
  }

  template <class Result, size_t... I, size_t... F>
  Result pass(void* function, std::index_sequence<I...>, std::index_sequence<F...>) const {
    using Prototype = Result(Repeated<I, Word>..., Repeated<F, double>...);
    return reinterpret_cast<Prototype*>(function)(integers[I]..., floats[F]...);
  }
};

std::byte* CompiledHandler::Buffer::resize(Scalar scalar, uint64_t elements) {
  count = elements;
  if (uint64_t needed = elements * size_of(scalar) / sizeof(Word) + 1; needed > capacity)
    words = std::make_unique_for_overwrite<Word[]>(capacity = needed);
  return data();
}

CompiledHandler::CompiledHandler(Signature signature, void* function, Convention convention)
    : Handler(std::move(signature), false),
      function_(function),
      convention_(convention),
      parameters_(signature_.parameters.size()),
      results_(signature_.results.size()) {
  bool returns_status = convention != Convention::plain;
  size_t integers = 0, floats = 0;
  for (Type type : signature_.parameters) {
    if (type.shape != Shape::scalar)
      integers += 2;
    else
      (is_float(type.scalar) ? floats : integers)++;
  }
  for (size_t i = 0; i < results_.size(); i++) {
    Type type = signature_.results[i];
    bool is_vector = type.shape != Shape::scalar;
    if (!returns_status && (is_vector || i > 0))
      throw MarshalFault(
          "a C function returns a tuple or a vector through pointers, which needs status=True");
    if (returns_status) integers += is_vector ? 2 : 1;
    results_[i].resize(Scalar::i64, is_vector ? capacity_of(type.scalar) : 1);
  }
  if (integers > kMaxIntegers || floats > kMaxFloats)
    throw MarshalFault("a compiled callback takes at most " + std::to_string(kMaxFloats) + " floats, and " +
                       std::to_string(kMaxIntegers) + " integers and pointers; pass the rest in a vector");
}

void CompiledHandler::call(Bytes payload, PayloadWriter& reply) {
  PayloadReader request(payload);
  Arguments arguments;
  read_parameters(request, arguments);
  if (convention_ != Convention::plain) {
    point_at_results(arguments);
    if (int32_t status = arguments.pass_to<int32_t>(function_))
      throw CallFault(status > 0 ? Status(status) : Status::raised, "status " + std::to_string(status));
  } else if (results_.empty()) {
    arguments.pass_to<void>(function_);
  } else if (is_float(signature_.results[0].scalar)) {
    results_[0].words[0] = from_float(arguments.pass_to<double>(function_));  // an f32 is the low half
  } else {
    results_[0].words[0] = arguments.pass_to<Word>(function_);
  }
  try {
    write_reply(reply);
  } catch (const MarshalFault& fault) {
    throw CallFault(Status::bad_result, fault.what());
  }
}

void CompiledHandler::read_parameters(PayloadReader& request, Arguments& arguments) {
  Buffer* buffer = parameters_.data();
  for (Type type : signature_.parameters) {
    if (type.shape == Shape::scalar) {
      arguments.add(type.scalar, request.scalar(type.scalar));
      continue;
    }
    if (type.shape == Shape::out) {
      uint64_t count = request.out_count(type.scalar);
      std::memset(buffer->resize(type.scalar, count), 0, count * size_of(type.scalar));
    } else {
      Elements elements = request.vector(type.scalar);
      elements.unpack(buffer->resize(type.scalar, elements.count));
    }
    arguments.add(buffer->data());
    arguments.add(buffer++->count);
  }
  request.finish();
}

void CompiledHandler::point_at_results(Arguments& arguments) {
  Buffer* buffer = results_.data();
  for (Type type : signature_.results) {
    arguments.add(buffer->data());
    if (type.shape != Shape::scalar) {
      buffer->count = capacity_of(type.scalar);
      arguments.add(&buffer->count);
    }
    buffer++;
  }
}

void CompiledHandler::write_result(PayloadWriter& reply, Type type, Buffer& buffer) const {
  bool is_wide = convention_ == Convention::wide;
  if (type.shape == Shape::scalar)
    return reply.scalar(type.scalar, is_wide ? buffer.words[0] : load_word(type.scalar, buffer.data()));
  reply.count(buffer.count);  // one past the capacity is also past the payload's limit, and is never read
  if (is_wide) return reply.elements(type.scalar, buffer.count, [&](size_t i) { return buffer.words[i]; });
  reply.pack(type.scalar, buffer.count, buffer.data());
}

void CompiledHandler::write_reply(PayloadWriter& reply) {
  for (size_t i = 0; i < results_.size(); i++) write_result(reply, signature_.results[i], results_[i]);
  Buffer* buffer = parameters_.data();
  for (Type type : signature_.parameters) {
    if (type.shape == Shape::out) reply.pack(type.scalar, buffer->count, buffer->data());
    if (type.shape != Shape::scalar) buffer++;
  }
}

}  // namespace qpulink
