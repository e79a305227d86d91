#pragma once

#include "factor/factorization.hpp"

namespace sluice {

/// Supernodes that own their values, as factors that solve on the CPU. They cannot be made again for other values.
template <class T>
std::unique_ptr<Factorization<T>> make_host_factors(runtime::Runtime& rt, SharedSupernodes<T> factors);

/// Calls `solve(begin, end)` side by side for runs of the columns, of a width that suits the kernels.
template <class Solve>
void share_columns(runtime::Runtime& rt, Index columns, Solve solve) {
  runtime::parallel_chunks(rt, columns, std::min((columns - 1) / rt.workers() + 1, 32), solve);
}

}  // namespace sluice
