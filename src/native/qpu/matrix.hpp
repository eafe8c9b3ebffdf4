// The matrices of the one-qubit gates.
#pragma once

#include <complex>
#include <numbers>

#include "qpu/qpu.hpp"

namespace qpulink {

using Amplitude = std::complex<double>;

// The standard operator calls a library routine, to recover infinities that cannot occur here.
inline Amplitude times(Amplitude a, Amplitude b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

inline double weight(Amplitude a) { return a.real() * a.real() + a.imag() * a.imag(); }

struct Matrix {
  Amplitude m00, m01, m10, m11;

  bool is_diagonal() const { return m01 == 0.0 && m10 == 0.0; }
  Matrix adjoint() const { return {conj(m00), conj(m10), conj(m01), conj(m11)}; }

  void apply(Amplitude& zero, Amplitude& one) const {
    Amplitude a = zero, b = one;
    zero = times(m00, a) + times(m01, b);
    one = times(m10, a) + times(m11, b);
  }
};

inline Matrix matrix_of(Gate gate, const std::array<double, 3>& angles) {
  constexpr double root_half = std::numbers::sqrt2 / 2;
  constexpr Amplitude i{0, 1};
  auto phase = [](double angle) { return std::polar(1.0, angle); };
  switch (gate) {
    case Gate::h: return {root_half, root_half, root_half, -root_half};
    case Gate::x: return {0, 1, 1, 0};
    case Gate::y: return {0, -i, i, 0};
    case Gate::z: return {1, 0, 0, -1};
    case Gate::s: return {1, 0, 0, i};
    case Gate::t: return {1, 0, 0, {root_half, root_half}};
    case Gate::r1: return {1, 0, 0, phase(angles[0])};
    default: break;
  }
  Amplitude half = phase(angles[0] / 2);
  double cos = half.real(), sin = half.imag();
  switch (gate) {
    case Gate::rx: return {cos, -i * sin, -i * sin, cos};
    case Gate::ry: return {cos, -sin, sin, cos};
    case Gate::rz: return {conj(half), 0, 0, half};
    default: break;
  }
  Amplitude phi = phase(angles[1]), lambda = phase(angles[2]);
  return {cos, -sin * lambda, sin * phi, cos * times(phi, lambda)};
}

}  // namespace qpulink
