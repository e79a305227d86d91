// The residual on the CPU, shared among idle workers.
#pragma once

#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/runtime.hpp"

namespace sluice {

using kernels::ResidualNorms;

/// The norms of two sets of rows together.
ResidualNorms joined(const ResidualNorms& a, const ResidualNorms& b);

/// Computes the residual, and the norms of each of its columns.
template <class T>
void host_residuals(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem, ResidualNorms* norms);

/// The same for a single column.
template <class T>
ResidualNorms host_residual(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem) {
  ResidualNorms norms;
  host_residuals(rt, problem, &norms);
  return norms;
}

}  // namespace sluice
