// The solver behind the public one: it checks the order of the calls and their arguments. Tests use it directly, to
// bring the kernels of a simulated GPU.
#pragma once

#include "api/checked_solve.hpp"
#include "api/guarded.hpp"
#include "solve/estimates.hpp"

namespace sluice {

/// Its members are those of `Solver`.
template <class T>
class CheckedSolver {
 public:
  /// With a `team`, it is the leader's, and is used while the other ranks follow.
  CheckedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                distributed::Team* team = nullptr);

  void analyze(const Pattern& pattern, std::span<const T> values, const std::function<void()>& release = {});
  void factor(std::span<const T> values, bool reuse_pivots);
  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);
  double condition_estimate();
  double solution_condition(std::span<const T> b, std::span<const T> x, Operation operation = Operation::plain);
  double forward_error_bound(std::span<const T> b, std::span<const T> x);
  Determinant<T> determinant();
  Form form();
  Inertia inertia();
  Inertia pivot_signs();
  std::vector<float> factor_density(int cells);

  void forget_matrix();
  /// Takes the place of `analyze`, while the ranks hold their values and the plans that they have made.
  void adopt(spread::Outline outline);

  /// For a `BlockSolver`, whose ranks hold the arrays. False or nothing means that the leader needs them whole.
  bool factor_blocks(bool reuse_pivots);
  std::optional<Accuracy> solve_blocks(Index columns, Operation operation);
  bool apply_to_blocks(Index columns, Operation operation);

  const Accuracy& accuracy() const { return accuracy_; }
  const Statistics& statistics() const { return statistics_; }

 protected:
  using ArrayRecycling = runtime::ArrayRecycling;

  /// Also puts the call's arrays under the runtime's memory limit, and lets `Options::interrupted` end it.
  template <class Call>
  auto guarded(Call call) {
    return sluice::guarded([&] {
      const runtime::Scope scope(*runtime_, options_.interrupted);
      return call();
    });
  }

  /// Factors the present values.
  void factor();
  /// Calls `factor(matrix)`. The statistics follow, also if it throws.
  template <class Factor>
  void factor_by(Factor factor);

  /// The present factors, if they lie on several ranks; and the same if they are known to speak for the matrix.
  distributed::Distributed<T>* on_ranks() const;
  distributed::Distributed<T>* confirmed_on_ranks();
  /// Null arrays are those in the blocks.
  std::optional<Accuracy> solve_on_ranks(const T* b, T* x, Index columns, Operation operation);

  /// These bring the matrix home, if it lies with the ranks.
  FactoredMatrix<T>& analyzed();
  FactoredMatrix<T>& factored();
  FactoredMatrix<T>& confirmed();
  /// Returns `call()`, which may replace the factors. The statistics follow, also if it throws.
  template <class Call>
  auto with_factors(Call call);
  /// With confirmed factors, and for the vectors that it needs.
  double estimate(Estimate what, std::span<const T> b, std::span<const T> x, Operation operation);
  void update_statistics();

  std::shared_ptr<runtime::Runtime> runtime_;
  const Options options_;
  Devices<T> devices_;
  const CallerArrays<T> arrays_;
  distributed::Team* team_;
  std::optional<FactoredMatrix<T>> matrix_;
  std::optional<CheckedSolve<T>> solve_;       ///< There once the analysis has succeeded.
  std::unique_ptr<ArrayRecycling> recycling_;  ///< Until the column LU has taken over the pages of its analysis.
  Statistics statistics_;
  Accuracy accuracy_;
};

}  // namespace sluice
