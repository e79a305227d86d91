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
  explicit SparseLU(Options options) : Base(Solver<Scalar>(std::move(options))) {}
  SparseLU(std::shared_ptr<runtime::Runtime> runtime, Options options)
      : Base(Solver<Scalar>(std::move(runtime), std::move(options))) {}
  explicit SparseLU(const Matrix& a, Options options = {}) : SparseLU(std::move(options)) { this->compute(a); }

  /// Reuses the analysis and the pivots of the last call, if the pattern is the same.
  void factorize(const Matrix& a) {
    this->attempt_factorization(a, [&] {
      if (a.isCompressed()) return this->factor_compressed(a, Pattern::Symmetry::general);
      Matrix compressed = a;
      compressed.makeCompressed();
      this->factor_compressed(compressed, Pattern::Symmetry::general);
    });
  }

  View transpose() const { return {*this, Operation::transpose}; }
  View adjoint() const { return {*this, Operation::adjoint}; }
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

  /// Reuses the analysis and the pivots of the last call, if the pattern is the same.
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
    this->attempt([&] { found = this->solver().inertia(); });
    return found;
  }

 private:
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
