#pragma once

#include "sluice/kernels/view.hpp"

namespace sluice::kernels::cpu::blas {

/// c = keep * c - a * b, or with transpose(a) in place of a.
template <class T>
void gemm(bool transposed, ConstView<T> a, ConstView<T> b, bool keep, View<T> c);

}  // namespace sluice::kernels::cpu::blas
