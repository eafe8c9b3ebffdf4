// Calls a function with C linkage, whatever its signature, and without Python.
//
// A scalar is passed as its C type, and a vector as a pointer and a uint64_t count.
#pragma once

#include <memory>

#include "calls/handler.hpp"

namespace qpulink {

enum class Convention {
  // The function returns its one scalar result, or nothing.
  plain,
  // It returns an int, 0 for success, and takes its results as further parameters: a pointer for a scalar,
  // and for a vector a pointer and a pointer to its count, which holds the capacity on entry.
  status,
  // The same, but every result is written as int64_t or double, and is range-checked here.
  wide,
};

class CompiledHandler final : public Handler {
 public:
  static constexpr size_t kMaxIntegers = 32, kMaxFloats = 8;

  // Throws a MarshalFault for a signature that the convention cannot carry.
  CompiledHandler(Signature signature, void* function, Convention convention);

  void call(Bytes request, PayloadWriter& reply) override;

 private:
  // Memory for one vector or result, kept from call to call.
  struct Buffer {
    std::unique_ptr<Word[]> words;  // not initialised, so that room which is never used costs nothing
    uint64_t capacity = 0, count = 0;

    std::byte* data() { return reinterpret_cast<std::byte*>(words.get()); }
    std::byte* resize(Scalar scalar, uint64_t elements);
  };
  struct Arguments;

  void read_parameters(PayloadReader& request, Arguments& arguments);
  void point_at_results(Arguments& arguments);
  void write_reply(PayloadWriter& reply);
  void write_result(PayloadWriter& reply, Type type, Buffer& buffer) const;

  void* function_;
  Convention convention_;
  std::vector<Buffer> parameters_, results_;
};

}  // namespace qpulink
