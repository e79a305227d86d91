// The batch behind the public one. It takes the systems through lockstep, and gives each that fails there a solver of
// its own. Tests use it directly, to bring the kernels of a simulated GPU.
#pragma once

#include "batch/lockstep_factors.hpp"
#include "sluice/batch.hpp"
#include "uses/extended_solver.hpp"

namespace sluice {

/// Its members are those of `BatchSolver`.
template <class T>
class CheckedBatch {
 public:
  CheckedBatch(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels);

  void analyze(const Pattern& pattern);
  Offset factor(std::span<const T> values);
  Offset solve(std::span<const T> b, std::span<T> x, Operation operation);

  std::span<const Outcome> outcomes() const { return outcomes_; }
  const Accuracy& accuracy() const { return accuracy_; }
  const Statistics& statistics() const { return statistics_; }

 private:
  /// A system that has left the others.
  struct Loner {
    std::unique_ptr<ExtendedSolver<T>> solver;  ///< Null if it has no factors.
    std::optional<Error> refusal;               ///< Why it has none.
  };

  template <class Call>
  auto guarded(Call call);
  Pattern own_pattern() const;
  /// The values of one system, in the order of `own_pattern`.
  Array<T> gathered(std::span<const T> values, Offset system) const;
  std::unique_ptr<ExtendedSolver<T>> new_solver(Options options) const;
  int choose_gpu();
  void choose_pivots(std::span<const T> values, Offset first);
  /// `values()` gives those of the system. The last factorization may have left a `solver` for it.
  template <class Values>
  void factor_alone(Offset system, std::unique_ptr<ExtendedSolver<T>> solver, Values values);
  void solve_alone(Offset system, std::span<const T> b, std::span<T> x, Operation operation);
  void note_error(Offset system, double error, int steps);
  Offset failures() const;

  std::shared_ptr<runtime::Runtime> runtime_;
  const Options options_;
  KernelFactory<T> kernels_;
  Devices<T> devices_;
  const CallerArrays<T> arrays_;
  std::optional<Import> import_;
  std::optional<LockstepFactors<T>> lockstep_;  ///< Not there without pivots, or if the factors are too dense for it.
  bool is_too_dense_ = false;
  bool has_factors_ = false;
  std::vector<Loner> loners_;  ///< For each system; of use only if its outcome says `alone`.
  std::vector<Outcome> outcomes_;
  Accuracy accuracy_;
  Statistics statistics_;
};

}  // namespace sluice
