// A 32-bit value here is a polynomial over GF(2) modulo the CRC's, with x^0 in its top bit.
#include "network/crc32.hpp"

#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace qpulink {
namespace {

constexpr uint32_t kPolynomial = 0xEDB88320, kOne = 0x80000000, kX = kOne >> 1;
constexpr uint32_t kInverseOfX = kPolynomial << 1 | 1;

constexpr uint32_t times_x(uint32_t a) { return a >> 1 ^ (a & 1 ? kPolynomial : 0); }

constexpr uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a; a <<= 1, b = times_x(b)) product ^= a & kOne ? b : 0;
  return product;
}

constexpr uint32_t power(uint32_t base, size_t exponent) {
  uint32_t result = kOne;
  for (; exponent; exponent >>= 1, base = multiply(base, base))
    if (exponent & 1) result = multiply(result, base);
  return result;
}

// Table k holds what a byte becomes when k more bytes follow it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; byte++)
    for (uint32_t k = 0, value = byte; k < 8; tables[k++][byte] = value)
      for (int bit = 0; bit < 8; bit++) value = times_x(value);
  return tables;
}();

uint32_t by_table(uint32_t state, Bytes data) {
  for (; data.size() >= 8; data = data.subspan(8)) {
    uint64_t word = load<uint64_t>(data.data()) ^ state;
    state = 0;
    for (size_t i = 0; i < 8; i++) state ^= kTables[7 - i][word >> 8 * i & 0xFF];
  }
  if (data.size() >= 4) {
    uint32_t word = load<uint32_t>(data.data()) ^ std::exchange(state, 0);
    for (size_t i = 0; i < 4; i++) state ^= kTables[3 - i][word >> 8 * i & 0xFF];
    data = data.subspan(4);
  }
  for (std::byte byte : data) state = state >> 8 ^ kTables[0][(state ^ uint32_t(byte)) & 0xFF];
  return state;
}

#if defined(__x86_64__)
template <size_t Exponent>
constexpr int64_t kFactor = int64_t{power(kX, Exponent)} << 1;

// Carries 16 bytes forward by this many bits, and adds them to the 16 that lie there.
template <size_t Bits>
[[gnu::target("pclmul")]] __m128i fold(__m128i lane, __m128i onto) {
  __m128i factors = _mm_set_epi64x(kFactor<Bits - 32>, kFactor<Bits + 32>);
  return onto ^ _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11);
}

// The CRC's state after these 16 bytes: two folds down to 8, and then Barrett's reduction.
[[gnu::target("pclmul")]] uint32_t reduce(__m128i lane) {
  constexpr int64_t kDivisor = int64_t{kPolynomial} << 1 | 1, kReciprocal = 0x1'F701'1641;  // x^64 / divisor
  const __m128i low_word = _mm_cvtsi32_si128(-1), barrett = _mm_set_epi64x(kDivisor, kReciprocal);
  const __m128i factors = _mm_set_epi64x(kFactor<64>, kFactor<96>);
  lane = _mm_srli_si128(lane, 8) ^ _mm_clmulepi64_si128(lane, factors, 0x00);
  lane = _mm_srli_si128(lane, 4) ^ _mm_clmulepi64_si128(lane & low_word, factors, 0x10);
  __m128i quotient = _mm_clmulepi64_si128(lane & low_word, barrett, 0x00) & low_word;
  return uint32_t(_mm_cvtsi128_si64(lane ^ _mm_clmulepi64_si128(quotient, barrett, 0x10)) >> 32);
}

[[gnu::target("pclmul")]] uint32_t by_folding(uint32_t state, Bytes data) {
  auto next = [&data] {
    __m128i lane = _mm_loadu_si128(reinterpret_cast<const __m128i*>(data.data()));
    data = data.subspan(16);
    return lane;
  };
  __m128i sum = next() ^ _mm_cvtsi32_si128(int32_t(state));
  if (data.size() >= 48) {  // four lanes hide the multiplier's latency
    __m128i lanes[] = {sum, next(), next(), next()};
    while (data.size() >= 64)
      for (__m128i& lane : lanes) lane = fold<512>(lane, next());
    sum = fold<128>(fold<128>(fold<128>(lanes[0], lanes[1]), lanes[2]), lanes[3]);
  }
  while (data.size() >= 16) sum = fold<128>(sum, next());
  return by_table(reduce(sum), data);
}

// The same on sixteen lanes at once. What is left of them goes through the narrow version.
[[gnu::target("avx512f,vpclmulqdq")]] uint32_t by_wide_folding(uint32_t state, Bytes data) {
  constexpr size_t kStep = 256;
  constexpr int64_t low = kFactor<8 * kStep + 32>, high = kFactor<8 * kStep - 32>;
  const __m512i factors = _mm512_set4_epi64(high, low, high, low);
  __m512i lanes[4];
  std::memcpy(lanes, data.data(), kStep);
  lanes[0] ^= _mm512_maskz_set1_epi32(1, int32_t(state));
  for (data = data.subspan(kStep); data.size() >= kStep; data = data.subspan(kStep))
    for (size_t i = 0; i < 4; i++)
      lanes[i] = _mm512_loadu_si512(&data[64 * i]) ^ _mm512_clmulepi64_epi128(lanes[i], factors, 0x00) ^
                 _mm512_clmulepi64_epi128(lanes[i], factors, 0x11);
  state = by_folding(0, {reinterpret_cast<const std::byte*>(lanes), kStep});
  return data.size() >= 32 ? by_folding(state, data) : by_table(state, data);
}
#endif

}  // namespace

uint32_t crc32(Bytes data, uint32_t previous) {
#if defined(__x86_64__)
  if (data.size() >= 1024 && __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx512f"))
    return ~by_wide_folding(~previous, data);
  if (data.size() >= 32 && __builtin_cpu_supports("pclmul")) return ~by_folding(~previous, data);
#endif
  return ~by_table(~previous, data);
}

uint32_t locate_difference(uint32_t difference, size_t distance) {
  return multiply(difference, power(kInverseOfX, 8 * distance));
}

}  // namespace qpulink
