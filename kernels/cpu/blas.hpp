#pragma once

#include "sluice/kernels/cpu.hpp"

namespace sluice::kernels::cpu::blas {

/// c = keep * c - a * b, or with transpose(a) in place of a. `keep` is 0 or 1.
template <class T>
void gemm(bool transposed, ConstView<T> a, ConstView<T> b, Real<T> keep, View<T> c);

template <class T>
void trsm(Triangle triangle, ConstView<T> lu, View<T> b);

}  // namespace sluice::kernels::cpu::blas
