#pragma once

#include "sluice/sluice.hpp"

namespace sluice {

/// What has become of one system of a batch.
struct Outcome {
  std::optional<Failure> failure{};  ///< `singular`, `inaccurate`, or `bad_input` for numbers that are not finite.
  std::string message{};             ///< That of the failure.
  bool alone = false;                ///< Whether it has factors of its own, because the batch's pivots do not suit it.
  double componentwise_error = 0;  ///< Of the last solve. In complex arithmetic it may be given up to twice too large.
  bool nearly_singular = false;    ///< Of the last solve; see `Accuracy`.
};

/// A solver for many systems with one pattern, which share one analysis and one order of pivots.
///
/// Each solution is checked by itself. A system that fails is named in `outcomes()`, and does not stop the others. All
/// other failures are an `Error`. The rules for arrays and threads are those of `Solver`.
template <class T>
class BatchSolver {
 public:
  /// Starts a runtime of its own. The factors are L and U, in full precision.
  explicit BatchSolver(Options options = {});
  /// Runs on `runtime`, as a `Solver` does.
  BatchSolver(std::shared_ptr<runtime::Runtime> runtime, Options options);
  BatchSolver(BatchSolver&&) noexcept;
  BatchSolver& operator=(BatchSolver&&) noexcept;
  ~BatchSolver();

  /// Takes the pattern. The next `factor` orders it, by the values of its first regular system.
  void analyze(const Pattern& pattern);

  /// Factors as many systems as there are values for, which come system after system. Returns how many have failed.
  [[nodiscard]] std::int64_t factor(std::span<const T> values);

  /// Solves for one right-hand side of each system, and returns how many have failed. Their part of x is NaN, or the
  /// best solution found if that was inaccurate. `x` may be `b`.
  [[nodiscard]] std::int64_t solve(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);

  /// One for each system, as the last `factor` or `solve` has left them.
  std::span<const Outcome> outcomes() const;
  /// The worst figures among the systems that the last solve has solved.
  const Accuracy& accuracy() const;
  /// Those of the system that has given the pivots.
  const Statistics& statistics() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace sluice
