// A callback, as the dispatcher sees it.
#pragma once

#include "wire/payload.hpp"

namespace qpulink {

// A call that gets an error reply. Its text is the reply's payload.
struct CallFault : std::runtime_error {
  CallFault(Status code, const std::string& text) : runtime_error(text), status(code) {}
  Status status;
};

class Handler {
 public:
  Handler(Signature signature, bool is_python)
      : signature_(std::move(signature)), is_python_(is_python), has_reply_(signature_.has_reply()) {}
  virtual ~Handler() = default;

  const Signature& signature() const { return signature_; }
  bool is_python() const { return is_python_; }
  bool has_reply() const { return has_reply_; }

  // Throws a CallFault, or a MarshalFault if the request does not match the signature.
  virtual void call(Bytes request, PayloadWriter& reply) = 0;

 protected:
  const Signature signature_;

 private:
  bool is_python_, has_reply_;
};

}  // namespace qpulink
