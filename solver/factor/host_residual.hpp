// The residual on the CPU, shared among idle workers.
#pragma once

#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/runtime.hpp"

namespace sluice {

using kernels::ResidualNorms;

/// The norms of two sets of rows together.
ResidualNorms joined(const ResidualNorms& a, const ResidualNorms& b);

template <class T>
double largest_modulus(runtime::Runtime& rt, std::span<const T> x);

/// Computes the first `rows` rows, which hold all the problem's entries. `x_norm` is that of the whole of x.
template <class T>
ResidualNorms host_residual(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem, Index rows,
                            double x_norm);

}  // namespace sluice
