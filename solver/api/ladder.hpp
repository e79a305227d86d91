// A checked solve. Each rung is climbed only if the one before leaves the error too large: refinement, GMRES, and
// both again with a stricter factorization.
#pragma once

#include "api/factored_matrix.hpp"
#include "sluice/sluice.hpp"
#include "solve/refinement.hpp"

namespace sluice {

template <class T>
class Ladder {
 public:
  Ladder(FactoredMatrix<T>& matrix, const Options& options);

  /// See `Solver::solve`. `accuracy` is filled in whether or not the tolerance is reached.
  void solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy);

 private:
  void solve_block(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy);
  void refine(const System<T>& system, std::span<T> x, Accuracy& accuracy);
  Error shortfall(const System<T>& system, std::span<const T> block, Index column, Offset first_column) const;

  FactoredMatrix<T>& matrix_;
  int index_base_;
  double tolerance_;
  double target_;
  RefinementVectors<T> vectors_;
  std::vector<std::optional<ResidualNorms>> best_;  ///< Of the solution that x holds, for each column of the block.
};

}  // namespace sluice
