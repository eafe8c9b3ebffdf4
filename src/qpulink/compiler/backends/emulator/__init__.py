"""The back end of the emulated controller.

Each dialect has a module here that registers a lowering for each of its operations with `emitter.lowers`.
A value lives in one register. An `i1` is 0 or 1, any other integer is sign-extended to 64 bits, and an `f32`
is a double that has been rounded. Sequences, structs and vectors of qubits are the machine's lists.
"""
