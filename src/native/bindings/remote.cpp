// A single call from the host to a server, outside any kernel.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "calls/caller.hpp"

namespace qpulink {
namespace {

// Gives the reply, or the status and the text of a failure. While it stalls it calls `check`, which may
// raise.
nb::object call_remotely(std::shared_ptr<Channel> channel, uint64_t launch, uint32_t function_id,
                         const Codes& parameters, const Codes& results, bool is_packed,
                         const nb::bytes& request, nb::handle check) {
  Caller caller(std::move(channel), launch);
  LatencyHistogram latency;
  Callee callee(caller, function_id, {types_of(parameters), types_of(results)}, is_packed, latency);
  auto until = [&](auto&& step) {
    while (!step()) {
      if (nb::gil_scoped_release unlocked; caller.wait(50 * kMillisecond)) continue;
      try {
        check();
      } catch (const nb::python_error&) {
        caller.abandon();
        throw;
      }
    }
  };
  until([&] { return caller.greet(); });
  if (!caller.start(callee, 0, bytes_of(request))) until([&] { return caller.resume(); });
  until([&] { return caller.finish(); });
  if (const auto& failure = caller.failure())
    return nb::make_tuple(int32_t(failure->status), to_text(failure->text));
  return to_bytes(callee.reply);
}

}  // namespace

void bind_remote(nb::module_& module) { module.def("call_remotely", call_remotely); }

}  // namespace qpulink
