// The raw handler that CUDA-Q Realtime's install check calls. Every server offers it.
#include <cstdint>

extern "C" [[gnu::visibility("default")]] int rpc_increment(const uint8_t* data, uint64_t size,
                                                            uint8_t* result, uint64_t* result_size) {
  for (uint64_t i = 0; i < size; i++) result[i] = uint8_t(data[i] + 1);
  *result_size = size;
  return 0;
}
