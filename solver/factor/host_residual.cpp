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
          b_is_worse ? b.worst_row : a.worst_row};
}

template <class T>
double largest_modulus(runtime::Runtime& rt, std::span<const T> x) {
  double largest = 0;
  runtime::parallel_chunks(rt, std::ssize(x), light_grain, [&](Offset begin, Offset end) {
    raise_to(largest, kernels::cpu::largest_modulus(x.data() + begin, end - begin));
  });
  return largest;
}

template <class T>
ResidualNorms host_residual(runtime::Runtime& rt, const kernels::ResidualProblem<T>& problem, Index rows,
                            double x_norm) {
  const Offset rows_each = std::max<Offset>(1, 2 * light_grain * rows / std::max<Offset>(problem.entries, 1));
  ResidualNorms norms;
  std::mutex mutex;
  runtime::parallel_chunks(rt, rows, rows_each, [&](Index begin, Index end) {
    const ResidualNorms some = kernels::cpu::residual_rows(problem, begin, end, x_norm);
    const std::scoped_lock lock(mutex);
    norms = joined(norms, some);
  });
  return norms;
}

#define SLUICE_INSTANTIATE(T)                                             \
  template double largest_modulus(runtime::Runtime&, std::span<const T>); \
  template ResidualNorms host_residual(runtime::Runtime&, const kernels::ResidualProblem<T>&, Index, double);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
