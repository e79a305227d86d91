// A checked solve. Each rung is climbed only if the one before leaves the error too large: refinement, GMRES, and
// both again with a stricter factorization. Factors in mixed precision first give way to ones in full precision.
#pragma once

#include "api/caller_arrays.hpp"
#include "api/factored_matrix.hpp"
#include "sluice/sluice.hpp"
#include "solve/refinement.hpp"

namespace sluice {

template <class T>
class Ladder {
 public:
  Ladder(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, const Options& options);

  /// See `Solver::solve`. `accuracy` is filled in whether or not the tolerance is reached.
  void solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy);

 private:
  void require_finite(const Data<T>& b) const;
  void solve_block(const Data<T>& b, std::span<T> x, bool transposed, Accuracy& accuracy);
  void refine(const System<T>& system, const Data<T>& b, std::span<T> x, Accuracy& accuracy);
  /// Runs GMRES on column j if it needs it, and returns the steps.
  int improve(const System<T>& system, const Data<T>& b, std::span<T> x, Index j, Accuracy& accuracy);
  Error shortfall(bool transposed, const Data<T>& b, std::span<const T> block, Index column, Offset first_column) const;

  FactoredMatrix<T>& matrix_;
  const CallerArrays<T>& arrays_;
  int index_base_;
  double tolerance_;
  double target_;
  RefinementVectors<T> vectors_;
  std::vector<std::optional<ResidualNorms>> best_;  ///< Of the solution that x holds, for each column of the block.
};

}  // namespace sluice
