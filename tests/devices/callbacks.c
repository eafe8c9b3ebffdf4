#include <stdbool.h>
#include <stdint.h>

int32_t add(int32_t a, int32_t b) { return a + b; }
int8_t low_byte(int64_t a) { return (int8_t)a; }
bool is_odd(int16_t a) { return a & 1; }
float halve(float a) { return a / 2; }

// More integers than there are registers, among floats of both widths.
double weigh(int8_t a, float b, int16_t c, double d, int32_t e, bool f, int64_t g, int8_t h, int32_t i,
             float j, int16_t k, int64_t l) {
  return a + 2.0 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10.0 * j + 11 * k + 12 * l;
}

void invert(const bool* bits, uint64_t count, bool* out, uint64_t out_count) {
  for (uint64_t i = 0; i < count && i < out_count; i++) out[i] = !bits[i];
}

int positives(const float* values, uint64_t count, int16_t* places, uint64_t* found, double* sum) {
  if (count > *found) return 1;
  *found = 0;
  *sum = 0;
  for (uint64_t i = 0; i < count; i++) {
    if (values[i] > 0) places[(*found)++] = (int16_t)i;
    *sum += values[i];
  }
  return 0;
}

int fail_with(int32_t status) { return status; }

int overclaim(int64_t* values, uint64_t* count) {
  values[0] = 1;
  *count = UINT64_MAX;
  return 0;
}
