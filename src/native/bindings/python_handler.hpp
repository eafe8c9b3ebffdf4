// A callback that is a Python function. If it raises, the exception is left set for the dispatcher's owner.
#pragma once

#include "bindings/python_values.hpp"
#include "calls/handler.hpp"

namespace qpulink {

class PythonHandler final : public Handler {
 public:
  PythonHandler(Signature signature, nb::object function, bool returns_tuple)
      : Handler(std::move(signature), true), function_(std::move(function)), returns_tuple_(returns_tuple) {
    load_numpy();
    for (Type type : signature_.parameters) has_outputs_ |= type.shape == Shape::out;
  }

  ~PythonHandler() override {
    nb::gil_scoped_acquire locked;
    function_.reset();
  }

  [[gnu::flatten]] void call(Bytes payload, PayloadWriter& reply) override {
    PayloadReader request(payload);
    try {
      // On the stack where they fit, and never in the handler, which a callback may enter again.
      constexpr size_t kFew = 4;
      size_t count = signature_.parameters.size();
      if (count <= kFew && !has_outputs_) {
        nb::object arguments[kFew];
        write_results(reply, invoke(request, {arguments, count}));
      } else {
        call_in_general(request, reply);
      }
    } catch (nb::python_error& error) {
      std::string text = describe(error.value());
      error.restore();
      throw CallFault(Status::raised, text);
    }
  }

 private:
  nb::object invoke(PayloadReader& request, std::span<nb::object> arguments) {
    for (size_t i = 0; i < arguments.size(); i++)
      arguments[i] = read_object(request, signature_.parameters[i]);
    request.finish();
    static_assert(sizeof(nb::object) == sizeof(PyObject*));
    auto* pointers = reinterpret_cast<PyObject* const*>(arguments.data());
    PyObject* result = PyObject_Vectorcall(function_.ptr(), pointers, arguments.size(), nullptr);
    if (!result) throw nb::python_error();
    return nb::steal(result);
  }

  [[gnu::noinline]] void call_in_general(PayloadReader& request, PayloadWriter& reply) {
    std::vector<nb::object> arguments(signature_.parameters.size());
    write_results(reply, invoke(request, arguments));
    blaming_the_result([&] {
      for (size_t i = 0; i < arguments.size(); i++)
        if (Type type = signature_.parameters[i]; type.shape == Shape::out)
          write_elements(reply, type.scalar, nb::len(arguments[i]), arguments[i]);
    });
  }

  void write_results(PayloadWriter& reply, nb::handle result) const {
    const std::vector<Type>& types = signature_.results;
    blaming_the_result([&] {
      if (types.empty()) {
        if (!result.is_none()) throw MarshalFault("expected None, got " + describe(result));
      } else if (!returns_tuple_) {
        write_object(reply, types[0], result);
      } else {
        if (!PyTuple_Check(result.ptr()) || nb::len(result) != types.size())
          throw MarshalFault("expected a tuple of " + std::to_string(types.size()) + ", got " +
                             describe(result));
        for_each_numbered("field", 0, types.size(), [&](size_t i) {
          write_object(reply, types[i], PyTuple_GET_ITEM(result.ptr(), Py_ssize_t(i)));
        });
      }
    });
  }

  template <class Write>
  static void blaming_the_result(Write&& write) {
    try {
      write();
    } catch (const MarshalFault& fault) {
      throw CallFault(Status::bad_result, fault.what());
    }
  }

  nb::object function_;
  bool returns_tuple_, has_outputs_ = false;
};

}  // namespace qpulink
