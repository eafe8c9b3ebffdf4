// The types that cross the link, and the 64-bit words that hold their values on either side.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace qpulink {

static_assert(std::endian::native == std::endian::little, "frames and programs are little-endian");

using Bytes = std::span<const std::byte>;
using Word = uint64_t;  // a sign-extended integer, or the bits of a double

inline int64_t as_integer(Word word) { return static_cast<int64_t>(word); }
inline double as_float(Word word) { return std::bit_cast<double>(word); }
inline Word from_float(double value) { return std::bit_cast<Word>(value); }

enum class Scalar : uint8_t { boolean, i8, i16, i32, i64, f32, f64 };
inline constexpr std::array<std::string_view, 7> kScalars{"bool", "i8", "i16", "i32", "i64", "f32", "f64"};
inline constexpr uint32_t kScalarCount = kScalars.size();

// A list and an array travel alike, and differ in what a Python callback receives.
enum class Shape : uint8_t { scalar, list, array, out };
inline constexpr std::array<std::string_view, 4> kShapes{"scalar", "list", "array", "out"};

struct Type {
  Scalar scalar;
  Shape shape;

  static std::optional<Type> from_code(uint32_t code) {
    if (code >= kScalarCount * kShapes.size()) return std::nullopt;
    return Type{Scalar(code % kScalarCount), Shape(code / kScalarCount)};
  }
};

struct Signature {
  std::vector<Type> parameters, results;

  // Whether the reply carries anything, and so whether the caller waits for it.
  bool has_reply() const {
    for (Type type : parameters)
      if (type.shape == Shape::out) return true;
    return !results.empty();
  }
};

inline std::string name_of(Scalar scalar) { return std::string(kScalars[size_t(scalar)]); }
inline bool is_float(Scalar scalar) { return scalar >= Scalar::f32; }

inline size_t size_of(Scalar scalar) {
  static constexpr uint8_t sizes[] = {1, 1, 2, 4, 8, 4, 8};
  return sizes[size_t(scalar)];
}

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

// The commonest types are tried first, since a switch costs an indirect jump.
inline bool fills_word(Scalar scalar) { return scalar == Scalar::i64 || scalar == Scalar::f64; }

inline Word load_word(Scalar scalar, const std::byte* from) {
  if (fills_word(scalar)) return load<Word>(from);
  switch (scalar) {
    case Scalar::boolean: return load<uint8_t>(from) != 0;
    case Scalar::i8: return Word(load<int8_t>(from));
    case Scalar::i16: return Word(load<int16_t>(from));
    case Scalar::i32: return Word(load<int32_t>(from));
    default: return from_float(load<float>(from));
  }
}

inline void store_word(Scalar scalar, std::byte* to, Word word) {
  switch (scalar) {
    case Scalar::boolean:
    case Scalar::i8: return store(to, uint8_t(word));
    case Scalar::i16: return store(to, uint16_t(word));
    case Scalar::i32: return store(to, uint32_t(word));
    case Scalar::f32: return store(to, float(as_float(word)));
    default: return store(to, word);
  }
}

inline Word wrap(Scalar scalar, Word word) {
  switch (scalar) {
    case Scalar::boolean: return word & 1;
    case Scalar::i8: return Word(int8_t(word));
    case Scalar::i16: return Word(int16_t(word));
    case Scalar::i32: return Word(int32_t(word));
    case Scalar::f32: return from_float(float(as_float(word)));
    default: return word;
  }
}

// A float may lose digits on the way to f32, but may not become infinite.
inline bool fits(Scalar scalar, Word word) {
  if (fills_word(scalar)) return true;
  if (scalar == Scalar::boolean) return word <= 1;
  if (scalar != Scalar::f32) return wrap(scalar, word) == word;
  return !std::isinf(float(as_float(word))) || std::isinf(as_float(word));
}

}  // namespace qpulink
