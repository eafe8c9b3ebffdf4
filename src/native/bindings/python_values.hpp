// Moves Python objects into and out of payloads. The GIL is held throughout.
#pragma once

#include "bindings/bindings.hpp"
#include "wire/payload.hpp"

namespace qpulink {

// Comes before any of the others. The controller calls none of them, and so never loads NumPy.
void load_numpy();

// For an output vector, these read and write only its size, and the object read is a zeroed array.
nb::object read_object(PayloadReader& reader, Type type);
void write_object(PayloadWriter& writer, Type type, nb::handle object);

// The bare elements of an output vector.
nb::object read_elements(PayloadReader& reader, Scalar scalar, uint64_t count);
void write_elements(PayloadWriter& writer, Scalar scalar, uint64_t count, nb::handle object);

// A short description of a value, for an error message.
std::string describe(nb::handle object);

}  // namespace qpulink
