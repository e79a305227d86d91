// The solver behind the public one: it checks the order of the calls and their arguments. Tests use it directly, to
// bring the kernels of a simulated GPU.
#pragma once

#include "api/checked_solve.hpp"
#include "api/guarded.hpp"

namespace sluice {

/// Its members are those of `Solver`.
template <class T>
class CheckedSolver {
 public:
  /// With a `team`, it is the leader's, and is used while the other ranks follow.
  CheckedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                distributed::Team* team = nullptr);

  void analyze(const Pattern& pattern, std::span<const T> values);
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

  FactoredMatrix<T>& analyzed();
  FactoredMatrix<T>& factored();
  FactoredMatrix<T>& confirmed();
  /// Returns `call()`, which may replace the factors. The statistics follow, also if it throws.
  template <class Call>
  auto with_factors(Call call);
  /// Returns `estimate(system, b, x)`, with confirmed factors and the vectors in host memory.
  template <class Estimate>
  double estimate_for(std::span<const T> b, std::span<const T> x, bool transposed, Estimate estimate);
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
