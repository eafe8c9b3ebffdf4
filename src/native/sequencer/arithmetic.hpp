// The operations whose meaning in a kernel is Python's, or which C++ leaves undefined at the edges.
#pragma once

#include "program/instructions.hpp"
#include "sequencer/trap.hpp"
#include "wire/payload.hpp"

namespace qpulink {

enum class Division { floored, truncated, without_sign };

template <class T>
struct QuotientAndRemainder {
  T quotient, remainder;
};

inline QuotientAndRemainder<Word> divide(Word a, Word b, Division kind) {
  if (b == 0) trap("division by zero");
  if (kind == Division::without_sign) return {a / b, a % b};
  int64_t x = as_integer(a), y = as_integer(b);
  if (y == -1) return {-a, 0};  // the processor faults on the least integer
  int64_t quotient = x / y, remainder = x % y;
  if (kind == Division::floored && remainder != 0 && (remainder < 0) != (y < 0))
    return {Word(quotient - 1), Word(remainder + y)};
  return {Word(quotient), Word(remainder)};
}

inline QuotientAndRemainder<double> divide(double x, double y) {
  if (y == 0) trap("division by zero");
  double remainder = std::fmod(x, y), exact = (x - remainder) / y;
  if (remainder == 0) {
    remainder = std::copysign(0.0, y);
  } else if ((remainder < 0) != (y < 0)) {
    remainder += y;
    exact -= 1;
  }
  if (exact == 0) return {std::copysign(0.0, x / y), remainder};
  double quotient = std::floor(exact);  // `exact` is an integer but for rounding
  return {exact - quotient > 0.5 ? quotient + 1 : quotient, remainder};
}

inline Word power(Word base, Word exponent) {
  if (as_integer(exponent) < 0) trap("an integer was raised to a negative power; make the base a float");
  Word result = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1) result *= base;
  return result;
}

inline Word shift_count(Word count) {
  if (as_integer(count) < 0) trap("negative shift count");
  return count;
}

inline Word shift_left(Word value, Word count) { return shift_count(count) < 64 ? value << count : 0; }

inline Word shift_right(Word value, Word count, bool is_unsigned) {
  if (is_unsigned) return shift_count(count) < 64 ? value >> count : 0;
  return Word(as_integer(value) >> std::min<Word>(shift_count(count), 63));
}

inline Word to_integer(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63))
    trap("cannot convert " + float_text(value) + " to a 64-bit integer");
  return Word(int64_t(value));
}

// Converting both first would round three times.
inline double true_divide(int64_t a, int64_t b) {
  if (b == 0) trap("division by zero");
  Word x = a < 0 ? -Word(a) : Word(a), y = b < 0 ? -Word(b) : Word(b);
  if (x == 0 || (x | y) >> 53 == 0) return double(a) / double(b);
  int shift = 64 + std::countl_zero(x);
  __uint128_t scaled = __uint128_t(x) << shift;
  __uint128_t quotient = scaled / y | (scaled % y != 0);  // the last bit breaks what would look like a tie
  return std::ldexp((a < 0) != (b < 0) ? -double(quotient) : double(quotient), -shift);
}

// A long double holds every 64-bit integer on both processors.
inline double compare_mixed(int64_t a, double b) {
  long double exact = a;
  return std::isnan(b) ? b : (exact > b) - (exact < b);
}

inline double evaluate(Function function, double x, double y) {
  // Python's hypot rounds correctly more often than the C library's.
  if (function == Function::hypot) return double(hypotl(x, y));
  switch (function) {
#define QPULINK_UNARY(name) \
  case Function::name: return std::name(x);
#define QPULINK_BINARY(name) \
  case Function::name: return std::name(x, y);
    QPULINK_UNARY_FUNCTIONS(QPULINK_UNARY)
    QPULINK_BINARY_FUNCTIONS(QPULINK_BINARY)
#undef QPULINK_UNARY
#undef QPULINK_BINARY
  }
  return x;
}

// Python raises where a NaN comes of numbers, or an infinity of finite numbers.
inline double evaluate_checked(Function function, double x, double y) {
  bool is_binary = size_t(function) >= kUnaryFunctionCount;
  if (!is_binary) y = 0;
  double result = evaluate(function, x, y);
  bool undefined = std::isnan(result) && !std::isnan(x) && !std::isnan(y);
  bool infinite = std::isinf(result) && std::isfinite(x) && std::isfinite(y);
  if (undefined || infinite)
    trap(std::string(kFunctions[size_t(function)]) + "(" + float_text(x) +
         (is_binary ? ", " + float_text(y) : "") + (undefined ? ") is undefined" : ") is out of range"));
  return result;
}

}  // namespace qpulink
