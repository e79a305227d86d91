// Stand-ins for Eigen's SparseLU, SimplicialLLT and SimplicialLDLT. They need Eigen 3.4 or later, which the rest of
// sluice does not. The last parameter of each is there for code that names one of Eigen's orderings, and is ignored.
#pragma once

#include "sluice/eigen_base.hpp"

namespace sluice {

template <class Matrix, class EigenOrdering = void>
class SparseLU : public EigenSolver<SparseLU<Matrix, EigenOrdering>, Matrix> {
  using Base = EigenSolver<SparseLU, Matrix>;

 public:
  using typename Base::Scalar;
  using typename Base::StorageIndex;

  /// What `transpose()` and `adjoint()` return.
  class View : public Eigen::SparseSolverBase<View> {
   public:
    using Scalar = SparseLU::Scalar;
    using StorageIndex = SparseLU::StorageIndex;
    static constexpr int ColsAtCompileTime = Eigen::Dynamic;     // NOLINT(readability-identifier-naming)
    static constexpr int MaxColsAtCompileTime = Eigen::Dynamic;  // NOLINT(readability-identifier-naming)

    View(const SparseLU& lu, Operation operation) : lu_(lu), operation_(operation) { this->m_isInitialized = true; }
    Eigen::Index rows() const { return lu_.rows(); }
    Eigen::Index cols() const { return lu_.cols(); }

    template <class B, class X>
    void _solve_impl(const B& b, X& x) const {  // NOLINT: Eigen calls this.
      lu_._solve_impl(b, x, operation_);
    }

   private:
    const SparseLU& lu_;
    Operation operation_;
  };

  SparseLU() : SparseLU(Options()) {}
  explicit SparseLU(Options options) : Base(Solver<Scalar>(options)), options_(std::move(options)) {}
  SparseLU(std::shared_ptr<runtime::Runtime> runtime, Options options)
      : Base(Solver<Scalar>(runtime, options)), runtime_(std::move(runtime)), options_(std::move(options)) {}
  explicit SparseLU(const Matrix& a, Options options = {}) : SparseLU(std::move(options)) { this->compute(a); }

  /// Reuses the analysis and the pivots of the last call, if its pattern has all the entries of this one.
  void factorize(const Matrix& a) {
    this->attempt_factorization(a, [&] {
      if (next_threshold_ && *next_threshold_ != options_.pivot_threshold) {
        Options options = options_;
        options.pivot_threshold = *next_threshold_;
        this->replace_solver(runtime_ ? Solver<Scalar>(runtime_, options) : Solver<Scalar>(options));
        options_ = std::move(options);
      }
      if (a.isCompressed()) return this->factor_compressed(a, Pattern::Symmetry::general);
      Matrix compressed = a;
      compressed.makeCompressed();
      this->factor_compressed(compressed, Pattern::Symmetry::general);
    });
  }

  View transpose() const { return {*this, Operation::transpose}; }
  View adjoint() const { return {*this, Operation::adjoint}; }

  // NOLINTBEGIN(readability-identifier-naming): these are Eigen's names.

  /// As in Eigen, rowsPermutation() * A * colsPermutation().inverse() is L U. The first of these calls copies the
  /// factors.
  const auto& matrixL() const { return triangles().lower; }
  const auto& matrixU() const { return triangles().upper; }
  const auto& rowsPermutation() const { return triangles().rows; }
  const auto& colsPermutation() const { return triangles().cols; }
  /// Both count the diagonal.
  Eigen::Index nnzL() const { return matrixL().nonZeros(); }
  Eigen::Index nnzU() const { return matrixU().nonZeros(); }

  /// Has no effect: the analysis finds a symmetric pattern, or symmetric values, by itself.
  void isSymmetric(bool /*symmetric*/) {}
  /// For the next `factorize`. Eigen's 0 means no pivoting, which sluice never risks, so it changes nothing.
  void setPivotThreshold(typename Base::RealScalar threshold) {
    if (threshold != 0) next_threshold_ = threshold;
  }

  // NOLINTEND(readability-identifier-naming)

 private:
  const auto& triangles() const {
    return this->factors([](Solver<Scalar>& solver) { return solver.triangles(); });
  }

  std::shared_ptr<runtime::Runtime> runtime_;
  Options options_;
  std::optional<double> next_threshold_;
};

/// Factors the self-adjoint matrix whose triangle `UpLo` it is given. As in Eigen, the other triangle is not read.
template <class Matrix, int UpLo, Form Which>
class SelfAdjointSolver : public EigenSolver<SelfAdjointSolver<Matrix, UpLo, Which>, Matrix> {
  using Base = EigenSolver<SelfAdjointSolver, Matrix>;

 public:
  using typename Base::RealScalar;
  using typename Base::Scalar;

  SelfAdjointSolver() : SelfAdjointSolver(Options()) {}
  explicit SelfAdjointSolver(Options options) : Base(Solver<Scalar>(with_form(std::move(options)))) {}
  SelfAdjointSolver(std::shared_ptr<runtime::Runtime> runtime, Options options)
      : Base(Solver<Scalar>(std::move(runtime), with_form(std::move(options)))) {}
  explicit SelfAdjointSolver(const Matrix& a, Options options = {}) : SelfAdjointSolver(std::move(options)) {
    this->compute(a);
  }

  /// From the next `factorize` on, each entry d of the diagonal counts as offset + scale * d.
  SelfAdjointSolver& setShift(RealScalar offset, RealScalar scale = 1) {  // NOLINT(readability-identifier-naming)
    offset_ = offset;
    scale_ = scale;
    return *this;
  }

  /// Reuses the analysis and the pivots of the last call, if its pattern has all the entries of this one.
  void factorize(const Matrix& a) {
    this->attempt_factorization(a, [&] {
      Matrix identity(a.rows(), a.cols());
      identity.setIdentity();
      Matrix triangle = a.template triangularView<UpLo>();
      triangle += Scalar(0) * identity;  // gives it a whole diagonal
      for (Eigen::Index k = 0; k < a.rows(); ++k)
        triangle.coeffRef(k, k) = offset_ + scale_ * std::real(triangle.coeff(k, k));
      this->factor_compressed(triangle, Pattern::Symmetry::hermitian);
      // Programs use Eigen's LLT as a test for being positive definite.
      if (Which == Form::cholesky && a.rows() > 0 && std::real(triangle.coeff(0, 0)) < 0)
        throw Error(Failure::indefinite, "the matrix is negative definite");
    });
  }

  /// Of the last matrix, also if it was singular or not definite. It takes the place of the signs of Eigen's
  /// `vectorD()`.
  Inertia inertia() {
    Inertia found;
    this->inquire([&] { found = this->solver().inertia(); });
    return found;
  }

  // NOLINTBEGIN(readability-identifier-naming): these are Eigen's names.

  /// Of `SimplicialLLT` alone. As in Eigen, permutationP() * A * permutationPinv() is L U, and U is the adjoint of L.
  const auto& matrixL() const { return cholesky().lower; }
  const auto& matrixU() const { return cholesky().upper; }
  const auto& permutationP() const { return cholesky().rows; }
  auto permutationPinv() const { return decltype(cholesky().rows)(permutationP().inverse()); }

  // NOLINTEND(readability-identifier-naming)

 private:
  const EigenFactors<Scalar, typename Base::StorageIndex>& cholesky() const {
    static_assert(Which == Form::cholesky, "L D L' has pairs of pivots, which Eigen's matrixL and vectorD cannot show");
    return this->factors([](Solver<Scalar>& solver) { return solver.cholesky(); });
  }

  static Options with_form(Options options) {
    options.form = Which;
    return options;
  }

  RealScalar offset_ = 0;
  RealScalar scale_ = 1;
};

template <class Matrix, int UpLo = Eigen::Lower, class EigenOrdering = void>
using SimplicialLLT = SelfAdjointSolver<Matrix, UpLo, Form::cholesky>;

/// Unlike Eigen's it pivots, so it takes any regular matrix.
template <class Matrix, int UpLo = Eigen::Lower, class EigenOrdering = void>
using SimplicialLDLT = SelfAdjointSolver<Matrix, UpLo, Form::ldl>;

}  // namespace sluice
