// What the stand-ins for Eigen's solvers share. Include <sluice/eigen.hpp>.
#pragma once

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sluice/eigen_factors.hpp"

namespace sluice {

/// Failures are reported as in Eigen, by `info()` and `lastErrorMessage()`. A solve that fails, also by missing the
/// tolerance, gives NaNs. `Derived` adds `factorize`.
template <class Derived, class Matrix>
class EigenSolver : public Eigen::SparseSolverBase<Derived> {
 public:
  using MatrixType = Matrix;
  using Scalar = typename Matrix::Scalar;
  using RealScalar = typename Matrix::RealScalar;
  using StorageIndex = typename Matrix::StorageIndex;
  static constexpr int ColsAtCompileTime = Eigen::Dynamic;     // NOLINT(readability-identifier-naming)
  static constexpr int MaxColsAtCompileTime = Eigen::Dynamic;  // NOLINT(readability-identifier-naming)

  // NOLINTBEGIN(readability-identifier-naming): these are Eigen's names.

  /// Eigen lets the values be anything here, but sluice's analysis uses them. So it waits for the next `factorize`.
  void analyzePattern(const Matrix& a) {
    order_ = a.rows();
    starts_.clear();
    factored_ = false;
    factors_ = {};
    attempt([&] { require_square(a); });
  }

  Derived& compute(const Matrix& a) {
    analyzePattern(a);
    this->derived().factorize(a);
    return this->derived();
  }

  /// Of the last call, solves included.
  Eigen::ComputationInfo info() const {
    const std::lock_guard lock(mutex_);
    return info_;
  }
  std::string lastErrorMessage() const {
    const std::lock_guard lock(mutex_);
    return message_;
  }

  Eigen::Index rows() const { return order_; }
  Eigen::Index cols() const { return order_; }

  Scalar logAbsDeterminant() const { return static_cast<RealScalar>(log_determinant().log_magnitude); }
  Scalar absDeterminant() const { return static_cast<RealScalar>(std::exp(log_determinant().log_magnitude)); }
  Scalar signDeterminant() const { return log_determinant().phase; }
  Scalar determinant() const { return signDeterminant() * absDeterminant(); }

  /// For the statistics, the accuracy of the last solve and the estimates.
  Solver<Scalar>& solver() { return solver_; }

  template <class B, class X>
  void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x, Operation operation = {}) const {
    Dense columns = b;
    const std::span<Scalar> values(columns.data(), columns.size());
    if (!factored_ || !attempt([&] { solver_.solve(values, values, operation); })) columns.setConstant(not_a_number);
    x = columns;
  }

  /// Takes a few columns at a time. Those around one that fails become NaNs, and `info()` tells of the first failure.
  template <class B, class X>
  void _solve_impl(const Eigen::SparseMatrixBase<B>& b, Eigen::SparseMatrixBase<X>& x, Operation operation = {}) const {
    constexpr Eigen::Index width = 16;
    const Sparse sides = b;
    Sparse solutions(b.rows(), b.cols());
    const auto solve_all = [&] {
      std::optional<Error> failure;
      for (Eigen::Index first = 0; first < b.cols(); first += width) {
        Dense columns = sides.middleCols(first, std::min(width, b.cols() - first));
        const std::span<Scalar> values(columns.data(), columns.size());
        try {
          if (factored_ && !is_cancelled(failure))
            solver_.solve(values, values, operation);
          else
            columns.setConstant(not_a_number);
        } catch (const Error& error) {
          if (!failure || error.failure() == Failure::cancelled) failure = error;
          columns.setConstant(not_a_number);
        }
        append_nonzeros(columns, first, solutions);
      }
      solutions.finalize();
      if (failure) throw Error(*failure);
    };
    factored_ ? static_cast<void>(attempt(solve_all)) : solve_all();
    x.derived() = solutions;
  }

  // NOLINTEND(readability-identifier-naming)

 protected:
  explicit EigenSolver(Solver<Scalar> solver) : solver_(std::move(solver)) { this->m_isInitialized = true; }

  /// Calls `work`, which is to end with `factor_compressed`, and notes how that went.
  template <class Work>
  void attempt_factorization(const Matrix& a, Work work) {
    order_ = a.rows();
    factors_ = {};
    factored_ = attempt([&] {
      require_square(a);
      work();
    });
  }

  /// Reuses the analysis and the pivots of the last call, if its pattern has all the entries of this one.
  void factor_compressed(const Matrix& a, Pattern::Symmetry symmetry) {
    const std::span<const Scalar> values(a.valuePtr(), a.nonZeros());
    const std::span<const StorageIndex> starts(a.outerIndexPtr(), order_ + 1), inner(a.innerIndexPtr(), values.size());
    if (std::ranges::equal(starts, starts_) && std::ranges::equal(inner, inner_)) {
      return factored_ ? solver_.refactor(values) : solver_.factor(values);
    }
    const Pattern pattern =
        (Matrix::IsRowMajor ? Pattern::csr : Pattern::csc)(order_, starts, inner).triangle_of(symmetry);
    const bool is_first = std::exchange(starts_, {}).empty();
    is_first ? solver_.analyze(pattern, values) : static_cast<void>(solver_.refactor(pattern, values));
    inner_.assign(inner.begin(), inner.end());
    starts_.assign(starts.begin(), starts.end());
    if (is_first) solver_.factor(values);
  }

  /// The next factorization starts from nothing, with this solver.
  void replace_solver(Solver<Scalar> solver) {
    solver_ = std::move(solver);
    starts_.clear();
  }

  /// What `read(solver)` gives, in Eigen's types. They are kept until the next factorization, and are empty if it
  /// fails.
  template <class Read>
  const EigenFactors<Scalar, StorageIndex>& factors(Read read) const {
    if (factored_) {
      attempt([&] {
        if (factors_.rows.size() == 0) factors_ = EigenFactors<Scalar, StorageIndex>(read(solver_));
      });
    }
    return factors_;
  }

  /// Eigen's solves are const, so several threads may be here.
  template <class Work>
  bool attempt(Work work) const {
    const std::lock_guard lock(mutex_);
    try {
      work();
      info_ = Eigen::Success;
      message_.clear();
    } catch (const Error& error) {
      info_ = error.failure() == Failure::bad_input ? Eigen::InvalidInput : Eigen::NumericalIssue;
      message_ = error.what();
    }
    return info_ == Eigen::Success;
  }

  /// The same for work that needs no factors. The failure of a factorization stays on record.
  template <class Work>
  void inquire(Work work) {
    const Eigen::ComputationInfo before = info_;
    std::string message = message_;
    if (!attempt(work) || factored_) return;
    info_ = before;
    message_ = std::move(message);
  }

 private:
  using Dense = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  using Sparse = Eigen::SparseMatrix<Scalar, Eigen::ColMajor, StorageIndex>;

  static constexpr RealScalar not_a_number = std::numeric_limits<RealScalar>::quiet_NaN();

  static bool is_cancelled(const std::optional<Error>& failure) {
    return failure && failure->failure() == Failure::cancelled;
  }

  /// Eigen's sparseView() would also drop complex numbers whose squares underflow.
  static void append_nonzeros(const Dense& columns, Eigen::Index first, Sparse& to) {
    for (Eigen::Index j = 0; j < columns.cols(); ++j) {
      to.startVec(first + j);
      for (Eigen::Index i = 0; i < columns.rows(); ++i) {
        if (columns(i, j) != Scalar(0)) to.insertBack(i, first + j) = columns(i, j);
      }
    }
  }

  static void require_square(const Matrix& a) {
    if (a.rows() != a.cols()) throw Error(Failure::bad_input, "the matrix is not square");
  }

  Determinant<Scalar> log_determinant() const {
    Determinant<Scalar> result = {not_a_number, not_a_number};
    if (factored_) attempt([&] { result = solver_.determinant(); });
    return result;
  }

  mutable std::mutex mutex_;
  mutable Solver<Scalar> solver_;
  mutable Eigen::ComputationInfo info_ = Eigen::InvalidInput;
  mutable std::string message_ = "no matrix has been factorized";
  mutable EigenFactors<Scalar, StorageIndex> factors_;
  Eigen::Index order_ = 0;
  bool factored_ = false;
  std::vector<StorageIndex> starts_, inner_;  ///< The analyzed pattern. There is none if `starts_` is empty.
};

}  // namespace sluice
