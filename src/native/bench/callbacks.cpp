// The compiled callbacks that `qpulink bench` times. It loads them from the extension module as a user
// would load a library's, so that it needs no compiler and no Numba.
#include <cstdint>

extern "C" {
[[gnu::visibility("default")]] int64_t qpulink_bench_add(int64_t a, int64_t b) { return a + b; }
[[gnu::visibility("default")]] void qpulink_bench_note(int64_t, int64_t) {}
}
