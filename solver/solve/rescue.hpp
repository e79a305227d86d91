// Ways to improve a solution at which plain refinement has stopped. They work on one right-hand side, on the host, and
// return the number of steps that they took.
#pragma once

#include "solve/convergence.hpp"
#include "solve/system.hpp"

namespace sluice {

/// The best solution of M x = b so far.
template <class T>
struct BestSolution {
  std::span<const T> b;
  Array<T> x;
  ResidualNorms norms;

  /// Takes `trial` if it is better. Leaves its residual in `r`, and returns its norms.
  ResidualNorms offer(const StoredMatrix<T>& matrix, std::span<const T> trial, std::span<T> r) {
    const ResidualNorms reached = matrix.residual(b, trial, r);
    if (!replaces<T>(reached, norms)) return reached;
    if (norms.componentwise <= default_tolerance<T>) {  // Then the trial must win under this x's denominators too.
      const Array<double> sizes = matrix.row_sizes(b, x);
      for (Index i = 0; i < count(sizes); ++i) {
        if (kernels::modulus(r[i]) > norms.componentwise * sizes[i]) return reached;
      }
    }
    x.assign(trial.begin(), trial.end());
    norms = reached;
    return reached;
  }
};

/// The denominators of the rows' backward errors, as weights. A row that is nearly or wholly zero would outweigh all
/// others, so each gets at least `least_share` of the size that the largest unknown would give it.
template <class T>
Array<double> bounded_row_sizes(const StoredMatrix<T>& matrix, const BestSolution<T>& best, double least_share) {
  Array<double> sizes = matrix.row_sizes(best.b, best.x);
  const Array<double> sums = matrix.row_sums();
  for (Index i = 0; i < count(sizes); ++i) sizes[i] = std::max(sizes[i], least_share * sums[i] * best.norms.x);
  return sizes;
}

/// Refines without moving x along the near null space of M, if that has few dimensions and stands well apart from the
/// rest; otherwise it takes no step. Keeps the result only if its error is at most `tolerance`.
template <class T>
int refine_beside_null_space(const System<T>& system, BestSolution<T>& best, double tolerance);

/// Refines with the residual of only those rows whose error is above `target`. The rounding errors of large unknowns
/// then no longer leak into the small ones, which gain many digits with each step. Unknowns that should be exactly zero
/// are made so.
template <class T>
int refine_failing_rows(const System<T>& system, BestSolution<T>& best, double target, int most_steps);

/// GMRES with the factors as preconditioner, until the error is at most `target` or a restart no longer halves it.
template <class T>
int improve_by_gmres(const System<T>& system, BestSolution<T>& best, double target, int most_steps);

/// The componentwise backward error, relaxed in the rows that miss `tolerance` and in which b is zero. There, each
/// unknown counts as so large as it could be without mattering to any row that meets the tolerance.
template <class T>
double relaxed_error(const StoredMatrix<T>& matrix, const BestSolution<T>& best, double tolerance);

}  // namespace sluice
