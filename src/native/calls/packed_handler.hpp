// Offers a callback in the packed layout.
#pragma once

#include <memory>

#include "calls/handler.hpp"
#include "wire/packed.hpp"

namespace qpulink {

class PackedHandler final : public Handler {
 public:
  explicit PackedHandler(std::shared_ptr<Handler> aligned)
      : Handler(aligned->signature(), aligned->is_python()),
        aligned_(std::move(aligned)),
        codec_(signature_) {}

  void call(Bytes request, PayloadWriter& reply) override {
    aligned_->call(codec_.unpack_request(request), reply);
    Bytes packed = codec_.pack_reply(reply.bytes());
    reply.clear();
    reply.pack(Scalar::i8, packed.size(), packed.data());
  }

 private:
  std::shared_ptr<Handler> aligned_;
  PackedCodec codec_;
};

}  // namespace qpulink
