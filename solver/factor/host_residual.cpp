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
void host_residuals(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem, ResidualNorms* norms) {
  const Index rows = problem.order;
  const Offset rows_each = std::max<Offset>(
      1, (is_complex<T> ? light_grain : 2 * light_grain) * rows / std::max<Offset>(problem.entries, 1));
  std::fill_n(norms, problem.columns, ResidualNorms{});
  std::mutex mutex;
  runtime::parallel_chunks(rt, rows, rows_each, [&](Index begin, Index end) {
    for (Index j = 0; j < problem.columns; ++j) {
      const ResidualNorms some = kernels::cpu::residual_rows(problem.column(j), begin, end);
      const std::scoped_lock lock(mutex);
      norms[j] = joined(norms[j], some);
    }
  });
}

#define SLUICE_INSTANTIATE(T) \
  template void host_residuals(runtime::Runtime&, const kernels::ResidualProblem<T>&, ResidualNorms*);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
