// The residual on the CPU, shared among idle workers.
#pragma once

#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/runtime.hpp"

namespace sluice {

using kernels::ResidualNorms;

/// The norms of two sets of rows together.
ResidualNorms joined(const ResidualNorms& a, const ResidualNorms& b);

/// Computes the residual, and returns its norms.
template <class T>
ResidualNorms host_residual(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem);

}  // namespace sluice
