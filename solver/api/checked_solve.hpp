// A checked solve: it takes the right-hand sides up the ladder block by block, and accepts or refuses the result.
#pragma once

#include "api/ladder.hpp"
#include "sluice/sluice.hpp"

namespace sluice {

template <class T>
class CheckedSolve {
 public:
  /// Keeps references to `matrix` and `arrays`.
  CheckedSolve(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, const Options& options);

  /// See `Solver::solve`. `accuracy` is filled in whether or not the tolerance is reached.
  void solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy);
  /// Makes the vectors of a solve by columns now.
  void reserve_for_one_column() { ladder_.reserve_for_one_column(); }
  /// Lets refinement stop at the tolerance.
  void aim_at_tolerance() { ladder_.aim_at_tolerance(); }

 private:
  void require_finite(const Data<T>& b) const;
  /// The error for a column that has missed the tolerance. `side` is its number among all right-hand sides.
  Error shortfall(bool transposed, std::span<const T> b, std::span<const T> x, Offset side) const;
  bool is_nearly_singular();

  FactoredMatrix<T>& matrix_;
  const CallerArrays<T>& arrays_;
  int index_base_;
  double tolerance_;
  Ladder<T> ladder_;
};

}  // namespace sluice
