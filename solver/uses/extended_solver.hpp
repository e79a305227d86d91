// The checked solver, with singular systems and all that is done with factors besides a checked solve.
#pragma once

#include "api/checked_solver.hpp"
#include "sluice/kernels/blas.hpp"
#include "stored/files.hpp"
#include "uses/deflation.hpp"

namespace sluice {

/// Its members are those of `Solver`. It hides those of its base that a singular matrix changes.
template <class T>
class ExtendedSolver : public CheckedSolver<T> {
  using Base = CheckedSolver<T>;

 public:
  ExtendedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                 distributed::Team* team = nullptr);

  void analyze(const Pattern& pattern, std::span<const T> values, const std::function<void()>& release = {});
  void factor();
  void factor(std::span<const T> values, bool reuse_pivots);
  bool refactor(const Pattern& pattern, std::span<const T> values);

  Accuracy solve(std::span<const T> b, std::span<T> x, const SolveOptions& settings);
  void apply(std::span<const T> b, std::span<T> x, const SolveOptions& settings);
  Accuracy solve_rows(const SparseColumns<T>& b, Indices rows, std::span<T> x, const SolveOptions& settings);
  void solve_half(std::span<const T> b, std::span<T> x, Operation operation);

  double condition_estimate();
  double solution_condition(std::span<const T> b, std::span<const T> x, Operation operation);
  double forward_error_bound(std::span<const T> b, std::span<const T> x);
  Determinant<T> determinant();
  Form form();

  Triangles<T> triangles();
  Triangles<T> cholesky();
  CscMatrix<T> selected_inverse();
  std::int64_t rank();
  std::vector<T> null_space(Operation operation);
  /// See `CheckedSolver`.
  void forget_matrix() { forget_factors(), Base::forget_matrix(); }
  bool factor_blocks(bool reuse_pivots) { return other_.reset(), Base::factor_blocks(reuse_pivots); }
  /// See `DistributedSolver::schur`.
  std::vector<T> schur(Indices keep);

  void save(const ByteSink& sink);
  void load(const stored::Source& source);
  bool has_matrix(const Pattern& pattern, std::span<const T> values);

 private:
  using Base::accuracy_, Base::arrays_, Base::devices_, Base::matrix_, Base::options_, Base::runtime_, Base::team_;

  /// Returns `call(factored)` under the guards of a public call, where `factored` is the matrix that has the factors:
  /// the caller's, or the pinned one. The statistics follow, also if it throws.
  template <class Call>
  auto using_factors(Call call);
  void note_statistics();
  void forget_factors();
  void factor_despite_singularity(std::span<const T> values, bool reuse_pivots);
  /// In place, on the host, and without the conjugation of an adjoint.
  void solve_packed(const SolveOptions& settings, std::span<T> x, Accuracy& accuracy);

  /// Each throws `Failure::bad_input` or `Failure::singular`, and names `what` cannot be had.
  void require_one_rank(const char* what) const;
  void require_regular(const char* what) const;
  /// Factors of the whole matrix by fronts, in full precision. They are made beside the usual ones, and kept.
  Factorer<T>& other_factors(Form form, bool strict = false);
  SharedSupernodes<T> definite_factors();

  std::unique_ptr<Deflation<T>> deflation_;  ///< There while the matrix is singular.
  std::unique_ptr<Factorer<T>> other_;
  Form loaded_form_ = Form::lu;
};

template <class T>
template <class Call>
auto ExtendedSolver<T>::using_factors(Call call) {
  return this->guarded([&] {
    const kernels::cpu::SingleThreadedBlas blas;
    FactoredMatrix<T>& factored = deflation_ ? deflation_->pinned() : this->factored();
    const int before = factored.replacements();
    const auto follow = [&] {
      if (factored.replacements() != before) note_statistics();
    };
    try {
      auto result = call(factored);
      follow();
      return result;
    } catch (...) {
      follow();
      throw;
    }
  });
}

}  // namespace sluice
