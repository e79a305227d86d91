#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

#include "sluice/error.hpp"
#include "sluice/factors.hpp"
#include "sluice/options.hpp"
#include "sluice/pattern.hpp"
#include "sluice/statistics.hpp"

namespace sluice {

namespace runtime {
class Runtime;
}

class RankPool;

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

  /// For a caller that needs its memory back. This `analyze` calls `release` once it has its own copy of the arrays,
  /// which may then be freed, and `factor` without values takes that copy. On a `RankPool`, rank 0 then keeps only its
  /// share of the matrix, until a call needs all of it. `Singular::solve` is refused.
  void analyze(const Pattern& pattern, std::span<const T> values, const std::function<void()>& release);
  void factor();

  /// The same as `factor`, starting from the pivots of the last factorization. They are checked, and replaced where
  /// they fail.
  void refactor(std::span<const T> values);

  /// The same for a matrix with its own pattern, which later values then follow. If the analyzed pattern has all its
  /// entries, the others count as zeros, and it returns true. Otherwise it analyzes and factors afresh.
  bool refactor(const Pattern& pattern, std::span<const T> values);

  /// Solves for one or more right-hand sides, stored column after column, then refines and checks the solution.
  /// `x` may be `b`. When the tolerance is not reached it throws, with the best solution found left in `x`.
  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);

  /// The same with a tolerance, a limit on the steps or leading dimensions.
  Accuracy solve(std::span<const T> b, std::span<T> x, const SolveOptions& options);

  /// The factors as one fixed linear operator: x = inverse(L U) b, without refinement or a check. It stays the same
  /// until a factorization, a checked solve or an estimate replaces the factors. `x` may be `b`.
  void apply(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);

  /// The same with leading dimensions. The tolerance and the limit on the steps are not used.
  void apply(std::span<const T> b, std::span<T> x, const SolveOptions& options);

  /// Solves for sparse right-hand sides, and fills x with these `rows` of each solution, column after column. The
  /// arrays lie on the host. For few rows it visits only their part of the factors. No solution is then known whole, so
  /// the check is of an unrefined solve for a random sum of the columns. If that fails, each column is solved in full.
  Accuracy solve_rows(const SparseColumns<T>& b, Indices rows, std::span<T> x, const SolveOptions& options = {});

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

  /// L, with a unit diagonal, and U, also of a symmetric form.
  Triangles<T> triangles();

  /// Cholesky's factor. A matrix that is not positive definite is a `Failure::indefinite`.
  Triangles<T> cholesky();

  /// With F for Cholesky's factor in the rows of A, so that A = F F': solves F x = b, or with the transpose or the
  /// adjoint of F. It is not checked. For white noise b, the adjoint gives a sample whose covariance is inverse(A).
  void solve_half(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);

  /// The entries of the inverse on its diagonal and on the pattern of the transpose of A. They are checked by the
  /// diagonal of A inverse(A), and `accuracy()` has the error of that.
  CscMatrix<T> selected_inverse();

  /// The rank that the last factorization found. It needs `Singular::solve`.
  std::int64_t rank();

  /// An orthonormal basis of the null space of A, or of its transpose or adjoint, column after column. It needs
  /// `Singular::solve`.
  std::vector<T> null_space(Operation operation = Operation::plain);

  /// Writes the matrix and its factors to a file, which appears whole or not at all. Every later release can load it.
  void save(const std::string& path);

  /// The same, for bytes that go elsewhere.
  void save(const ByteSink& sink);

  /// Takes the place of `analyze` and `factor`. The loaded factors solve on the CPU. A file that is cut or damaged, or
  /// has numbers that T is not for, is a `Failure::bad_input`. New values need `refactor(pattern, values)`.
  void load(const std::string& path);

  /// The same, from bytes in memory.
  void load(std::span<const std::byte> bytes);

  /// Whether this is the present matrix, entry for entry. A missing entry counts as zero.
  bool has_matrix(const Pattern& pattern, std::span<const T> values);

  /// A picture of the factors that the analysis plans: for each of cells x cells squares, row after row, the share of
  /// its entries that L or U, or L' in its place, has. It costs a second analysis.
  std::vector<float> factor_density(int cells);

  const Statistics& statistics() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace sluice
