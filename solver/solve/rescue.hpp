// Ways to improve a solution at which plain refinement has stopped. They work on one right-hand side, on the host, and
// return the number of steps that they took.
#pragma once

#include "solve/convergence.hpp"
#include "solve/system.hpp"

namespace sluice {

/// With factors in single precision, more steps would cost each solve more than factors in full precision do.
inline constexpr int most_mixed_steps = 10;
/// Enough to cross the whole range of exponents at five digits a step.
inline constexpr int most_steps_for_small_unknowns = 64;
/// After so many steps on one block, a stricter factorization is cheaper than GMRES on the rest of its columns.
inline constexpr int cheap_gmres_steps = 200;

/// The best solution of M x = b so far.
template <class T>
struct BestSolution {
  std::span<const T> b;
  Array<T> x;
  ResidualNorms norms;

  /// Takes `trial` if it is better. Leaves its residual in `r`, and returns its norms.
  ResidualNorms offer(const HostMatrix<T>& matrix, std::span<const T> trial, std::span<T> r) {
    const ResidualNorms reached = matrix.residual(b, trial, r);
    if (!replaces<T>(reached, norms)) return reached;
    if (norms.componentwise <= default_tolerance<T>) {  // Then the trial must win under this x's denominators too.
      const Array<double> sizes = matrix.row_sizes(b, x);
      bool loses = false;
      for (Index i = 0; i < count(sizes) && !loses; ++i)
        loses = kernels::modulus(r[i]) > norms.componentwise * sizes[i];
      if (matrix.any(loses)) return reached;
    }
    x.assign(trial.begin(), trial.end());
    norms = reached;
    return reached;
  }
};

/// The denominators of the rows' backward errors, as weights. A row that is nearly or wholly zero would outweigh all
/// others, so each gets at least `least_share` of the size that the largest unknown would give it.
template <class T>
Array<double> bounded_row_sizes(const HostMatrix<T>& matrix, const BestSolution<T>& best, double least_share) {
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
/// are made so, unless the matrix is divided.
template <class T>
int refine_failing_rows(const HostSystem<T>& system, BestSolution<T>& best, double target, int most_steps);

/// GMRES with the factors as preconditioner, until the error is at most `target` or a restart no longer halves it.
template <class T>
int improve_by_gmres(const HostSystem<T>& system, BestSolution<T>& best, double target, int most_steps);

/// The componentwise backward error, relaxed in the rows that miss `tolerance` and in which b is zero. There, each
/// unknown counts as so large as it could be without mattering to any row that meets the tolerance.
template <class T>
double relaxed_error(const StoredMatrix<T>& matrix, const BestSolution<T>& best, double tolerance);

}  // namespace sluice
