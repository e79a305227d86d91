#include "factor/host_residual.hpp"

#include <mutex>

#include "core/loops.hpp"

namespace sluice {

ResidualNorms joined(const ResidualNorms& a, const ResidualNorms& b) {
  const bool b_is_worse = std::pair(b.componentwise, -b.worst_row) > std::pair(a.componentwise, -a.worst_row);
  return {std::max(a.componentwise, b.componentwise),
          std::max(a.residual, b.residual),
          std::max(a.matrix, b.matrix),
          std::max(a.x, b.x),
          std::max(a.b, b.b),
          std::max(a.residual_by_row, b.residual_by_row),
          std::max(a.b_by_row, b.b_by_row),
          std::max(a.products_by_row, b.products_by_row),
          std::max(a.step, b.step),
          b_is_worse ? b.worst_row : a.worst_row};
}

template <class T>
ResidualNorms host_residual(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem) {
  const Index rows = problem.order;
  const Offset rows_each = std::max<Offset>(1, 2 * light_grain * rows / std::max<Offset>(problem.entries, 1));
  ResidualNorms norms;
  std::mutex mutex;
  runtime::parallel_chunks(rt, rows, rows_each, [&](Index begin, Index end) {
    const ResidualNorms some = kernels::cpu::residual_rows(problem, begin, end);
    const std::scoped_lock lock(mutex);
    norms = joined(norms, some);
  });
  return norms;
}

#define SLUICE_INSTANTIATE(T) \
  template ResidualNorms host_residual(runtime::Runtime&, const kernels::ResidualProblem<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
