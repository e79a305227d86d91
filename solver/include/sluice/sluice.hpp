#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

#include "sluice/error.hpp"
#include "sluice/options.hpp"
#include "sluice/pattern.hpp"
#include "sluice/statistics.hpp"

namespace sluice {

namespace runtime {
class Runtime;
}

class RankPool;

/// Which system a solve is for: A x = b, transpose(A) x = b, or the conjugate transpose.
enum class Operation { plain, transpose, adjoint };

/// A sparse direct solver for float, double, and their complex types.
///
/// Every failure is an `Error`, after which the solver can be used again. The caller's arrays are read only during the
/// call that is given them. One solver serves one thread at a time; several solvers may share a runtime.
template <class T>
class Solver {
 public:
  /// Starts a runtime of its own.
  explicit Solver(Options options = {});
  /// Runs on `runtime`, whose threads, GPUs and memory limits then stand in for those of `options`. The host memory
  /// limit of `options` only refuses a factorization that is forecast to pass it.
  Solver(std::shared_ptr<runtime::Runtime> runtime, Options options);
  /// On rank 0 of `pool`, which must outlive it: spreads the factors over the ranks. See <sluice/rank_pool.hpp>.
  Solver(RankPool& pool, Options options);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Scales and orders the matrix, and plans its factorization. `values` has one number for each entry of `pattern`.
  void analyze(const Pattern& pattern, std::span<const T> values);

  /// Factors the matrix with the analyzed pattern and these values, choosing the pivots afresh.
  void factor(std::span<const T> values);

  /// The same, starting from the pivots of the last factorization. They are checked, and replaced where they fail.
  void refactor(std::span<const T> values);

  /// Solves for one or more right-hand sides, stored column after column, then refines and checks the solution.
  /// `x` may be `b`. When the tolerance is not reached it throws, with the best solution found left in `x`.
  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);

  /// The accuracy of the last solve, also of one that threw `Failure::inaccurate`.
  const Accuracy& accuracy() const;

  /// Estimates the condition number of A in the maximum norm, at the price of about five solves.
  double condition_estimate();

  /// Estimates by how much relative changes in the entries of A and b can grow in these solutions: Skeel's condition
  /// number || |inverse(A)| (|A||x| + |b|) || / ||x||. Unlike `condition_estimate`, no scaling of the rows changes it.
  /// For several columns it bounds the largest of theirs.
  double solution_condition(std::span<const T> b, std::span<const T> x, Operation operation = Operation::plain);

  /// Estimates a bound on ||x - exact|| / ||x|| in the maximum norm, for one solution x of A x = b.
  double forward_error_bound(std::span<const T> b, std::span<const T> x);

  Determinant<T> determinant();

  /// That of the present factors; never `automatic`.
  Form form();

  /// Of the last values given, which must be real symmetric or Hermitian. It also answers after `analyze` or `factor`
  /// has found them singular. It takes three solves, or other factorizations if the present one cannot tell.
  Inertia inertia();

  /// The signs of D in the present L D L' of such a matrix, at no cost and unchecked. Unlike `inertia`, it gives an
  /// eigenvalue that is lost in rounding errors the sign that the factors happen to have, and never counts a zero.
  Inertia pivot_signs();

  /// A picture of the factors that the analysis plans: for each of cells x cells squares, row after row, the share of
  /// its entries that L or U, or L' in its place, has. It costs a second analysis.
  std::vector<float> factor_density(int cells);

  const Statistics& statistics() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace sluice
