// Rounding leaves any b a little outside the range of a singular matrix, and no x removes that part of the residual.
// The pinned matrix leaves it all in the pins' rows. Here it is spread over all rows, by their sizes in the check.
#include "uses/apply.hpp"
#include "uses/deflation.hpp"

namespace sluice {

template <class T>
int refine_least_norm(const System<T>& pinned, const StoredMatrix<T>& matrix, const Columns<T>& null_space,
                      const Columns<T>& left_null_space, double target, int most_steps, BestSolution<T>& best) {
  runtime::Runtime& rt = matrix.runtime;
  const Index n = matrix.order();
  Array<T> trial(n);
  const View<T> vector = packed(trial.data(), n, 1);
  const double least_weight = std::sqrt(std::numeric_limits<Real<T>>::min());
  int steps = 0;
  for (double before = HUGE_VAL;
       steps < most_steps && best.norms.componentwise > target && best.norms.componentwise < before; ++steps) {
    before = steps == 0 ? HUGE_VAL : best.norms.componentwise / 2;
    Array<double> sizes = bounded_row_sizes(matrix, best, machine_epsilon<T>);
    const double largest = std::ranges::max(sizes);
    for (double& size : sizes) size = std::max(size / largest, least_weight);
    Columns<T> weighted = left_null_space;
    for (Index j = 0; j < weighted.cols; ++j) {
      for (Index i = 0; i < n; ++i) weighted.view()(i, j) *= static_cast<Real<T>>(sizes[i]);
    }
    orthonormalize(rt, weighted.view());

    matrix.residual(best.b, best.x, trial);
    for (Index i = 0; i < n; ++i) trial[i] /= static_cast<Real<T>>(sizes[i]);
    project_out<T>(rt, weighted.view(), vector);
    for (Index i = 0; i < n; ++i) trial[i] *= static_cast<Real<T>>(sizes[i]);
    apply_in_place<T>(pinned, trial);
    project_out<T>(rt, null_space.view(), vector);
    for (Index i = 0; i < n; ++i) trial[i] += best.x[i];
    Array<T> residual(n);
    const ResidualNorms norms = matrix.residual(best.b, trial, residual);
    // Rows that hold only noise keep an error near 1, so the first step is taken unless the solution had passed.
    const bool is_free = steps == 0 && best.norms.componentwise > default_tolerance<T>;
    if (!is_free && !(norms.componentwise < best.norms.componentwise)) return steps + 1;
    best.x = trial;
    best.norms = norms;
  }
  return steps;
}

#define SLUICE_INSTANTIATE(T)                                                                                    \
  template int refine_least_norm(const System<T>&, const StoredMatrix<T>&, const Columns<T>&, const Columns<T>&, \
                                 double, int, BestSolution<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
