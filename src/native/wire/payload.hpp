// The aligned payload layout: scalars at multiples of their size, vectors as a u64 count and elements,
// and bool elements as bits, least significant first.
#pragma once

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "wire/frame.hpp"
#include "wire/types.hpp"

namespace qpulink {

// A value does not fit its type, or a payload does not match its signature.
struct MarshalFault : std::runtime_error {
  using runtime_error::runtime_error;

  MarshalFault within(const std::string& place) const { return MarshalFault(place + ": " + what()); }
};

inline std::string float_text(double value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

[[noreturn, gnu::cold]] inline void refuse_value(Scalar scalar, Word word) {
  std::string value = is_float(scalar) ? float_text(as_float(word)) : std::to_string(as_integer(word));
  throw MarshalFault(value + " does not fit " + name_of(scalar));
}

inline Word checked(Scalar scalar, Word word) {
  if (!fits(scalar, word)) refuse_value(scalar, word);
  return word;
}

// Runs `step(i)` for each i, and says which one a fault came from.
template <class Step>
void for_each_numbered(const char* noun, size_t first_number, size_t count, Step&& step) {
  size_t i = 0;
  try {
    for (; i < count; i++) step(i);
  } catch (const MarshalFault& fault) {
    throw fault.within(noun + (" " + std::to_string(i + first_number)));
  }
}

inline size_t align_up(size_t offset, size_t alignment) {
  return (offset + alignment - 1) & ~(alignment - 1);
}

// The bytes that `count` elements take. A count that no memory could hold stays too large, and never wraps.
inline size_t packed_size(Scalar scalar, uint64_t count) {
  count = std::min(count, uint64_t{1} << 56);
  return scalar == Scalar::boolean ? (count + 7) / 8 : count * size_of(scalar);
}

[[noreturn, gnu::cold]] inline void refuse_size(size_t size) {
  throw MarshalFault("the payload reaches " + std::to_string(size) + " bytes, and a call carries at most " +
                     std::to_string(kMaxPayload) + " each way");
}

// A vector's elements, where they lie in a payload.
struct Elements {
  Scalar scalar;
  uint64_t count;
  const std::byte* data;

  Word operator[](size_t i) const {
    if (scalar == Scalar::boolean) return Word(data[i / 8]) >> i % 8 & 1;
    return load_word(scalar, data + i * size_of(scalar));
  }

  // Copies them as C and NumPy lay them out, with a byte for each bool.
  void unpack(std::byte* to) const {
    if (scalar != Scalar::boolean) {
      std::copy_n(data, count * size_of(scalar), to);
      return;
    }
    size_t i = 0;
    for (; i + 8 <= count; i += 8) store(to + i, spread_bits(uint8_t(data[i / 8])));
    for (; i < count; i++) to[i] = std::byte((*this)[i]);
  }

 private:
  // Byte i of the result is bit i of `bits`: each byte keeps its own bit, and an addition carries it up.
  static uint64_t spread_bits(uint8_t bits) {
    constexpr uint64_t ones = 0x0101'0101'0101'0101;
    return (((bits * ones & 0x8040'2010'0804'0201) + 0x7F * ones) >> 7) & ones;
  }
};

// Reads each byte once and checks every bound, so the peer may scribble on the payload meanwhile.
class PayloadReader {
 public:
  explicit PayloadReader(Bytes payload) : payload_(payload) {}

  Word scalar(Scalar type) { return load_word(type, take(size_of(type), size_of(type))); }
  uint64_t count() { return scalar(Scalar::i64); }
  Elements vector(Scalar type) { return elements(type, count()); }

  Elements elements(Scalar type, uint64_t count) {
    return {type, count, take(size_of(type), packed_size(type, count))};
  }

  // An output vector's size, which must leave its elements room in a reply.
  uint64_t out_count(Scalar type) {
    uint64_t size = count();
    if (packed_size(type, size) > kMaxPayload) refuse_size(packed_size(type, size));
    return size;
  }

  void finish() const {
    if (offset_ != payload_.size()) refuse("long");
  }

 private:
  const std::byte* take(size_t alignment, size_t size) {
    size_t start = align_up(offset_, alignment);
    offset_ = start + size;
    if (offset_ > payload_.size()) refuse("short");
    return payload_.data() + start;
  }

  [[noreturn, gnu::cold]] void refuse(const char* fault) const {
    throw MarshalFault("a payload of " + std::to_string(payload_.size()) + " bytes is too " + fault +
                       " for the signature");
  }

  Bytes payload_;
  size_t offset_ = 0;
};

// Builds a payload in a buffer of its own, so nothing is sent unless every value fits.
class PayloadWriter {
 public:
  explicit PayloadWriter(size_t limit = kMaxPayload) : limit_(limit) {}

  void clear() { size_ = 0; }
  Bytes bytes() const { return {buffer_.data(), size_}; }

  void scalar(Scalar type, Word word) {
    // The whole word is stored, which is quicker than a choice of widths; the slack takes the excess.
    if (checked(type, word); type == Scalar::f32) word = std::bit_cast<uint32_t>(float(as_float(word)));
    store(extend(size_of(type), size_of(type)), word);
  }

  void count(uint64_t count) { scalar(Scalar::i64, count); }

  // `element(i)` gives each word.
  template <class Source>
  void elements(Scalar type, size_t count, Source&& element) {
    std::byte* to = extend(size_of(type), packed_size(type, count));
    if (type != Scalar::boolean) {
      for_each_numbered("element", 0, count, [&](size_t i) {
        store_word(type, to + i * size_of(type), checked(type, element(i)));
      });
      return;
    }
    unsigned bits = 0;
    for_each_numbered("element", 0, count, [&](size_t i) {
      bits = (i % 8 ? bits : 0) | unsigned(checked(Scalar::boolean, element(i))) << i % 8;
      to[i / 8] = std::byte(bits);
    });
  }

  // From elements as C and NumPy lay them out.
  void pack(Scalar type, size_t count, const std::byte* from) {
    if (type == Scalar::boolean)
      return elements(type, count, [&](size_t i) { return from[i] != std::byte{0}; });
    size_t size = packed_size(type, count);
    std::copy_n(from, size, extend(size_of(type), size));
  }

 private:
  static constexpr size_t kSlack = sizeof(Word);

  std::byte* extend(size_t alignment, size_t size) {
    size_t start = align_up(size_, alignment), end = start + size;
    if (end + kSlack > buffer_.size()) grow(end);
    std::byte* data = buffer_.data();
    store(data + size_, Word{0});  // the padding
    size_ = end;
    return data + start;
  }

  [[gnu::cold]] void grow(size_t size) {
    if (size > limit_) refuse_size(size);
    buffer_.resize(std::min(2 * size + 256, limit_) + kSlack);
  }

  size_t limit_, size_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace qpulink
