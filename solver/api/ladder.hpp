// The ladder: ever dearer ways to solve for a block of right-hand sides, each tried only if those before it leave an
// error too large. Its rungs are listed in `Ladder::climb`.
#pragma once

#include "api/caller_arrays.hpp"
#include "api/factored_matrix.hpp"
#include "solve/immediate.hpp"
#include "solve/refinement.hpp"
#include "solve/rescue.hpp"

namespace sluice {

/// What is known of the solution that a column of x holds.
struct Verdict {
  ResidualNorms norms;
  double error;  ///< The one that counts: `norms.componentwise`, unless the last rung has relaxed it.
  /// Refinement would add noise along a near null space, so x is left alone as soon as it meets the tolerance.
  bool is_sensitive;
};

template <class T>
class Ladder {
 public:
  /// Keeps references to `matrix` and `arrays`.
  Ladder(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, double tolerance);

  /// Leaves the best solutions in x, adds the steps to `accuracy`, and returns a verdict for each column. x is
  /// complete only once `deliveries` has ended, so that it can come from a GPU while the next block is solved.
  std::span<const Verdict> climb(const Data<T>& b, std::span<T> x, bool transposed, Accuracy& accuracy,
                                 TaskGroup& deliveries);
  /// The same for one column in host memory, and factors that solve at once. x may be b, which `kept_b` then still has.
  /// It makes no task as long as refinement is enough.
  std::span<const Verdict> climb_at_once(std::span<const T> b, std::span<T> x, bool transposed, Accuracy& accuracy);
  void reserve_for_one_column() { immediate_.reserve(matrix_.order()); }
  Data<T> kept_b() const { return arrays_.lend(immediate_.b()); }

  void aim_at_tolerance() { target_ = tolerance_; }

  /// The `Failure::out_of_memory` that ended a rung of the last climb, if any.
  const std::optional<Error>& shortage() const { return shortage_; }
  bool lacks_room_for_full_precision() const { return shortage_ && matrix_.is_mixed(); }

 private:
  /// A rung is tried if a column misses its aim.
  enum class Aim {
    target,     ///< The error at which refinement stops.
    tolerance,  ///< The error that counts as solved.
    moderate,   ///< An x that is not dominated by a null vector.
  };
  /// After new factors the climb starts over.
  enum class Next { rung, start };

  struct Rung {
    Aim aim;
    Next (Ladder::*step)();
  };

  /// The state of one climb.
  struct Climb {
    const Data<T>& b;
    std::span<T> x;
    bool transposed;
    Accuracy& accuracy;
    TaskGroup& deliveries;
    Index after_gmres = 0;  ///< The first column that has not had GMRES with the present factors.
    /// Factors made for the solution of one column. They stand in for the matrix's own until the climb ends.
    Array<double> row_sizes{};
    std::unique_ptr<Factorer<T>> weighted{};
    Index weighted_column = none;
    int weighings = 0;  ///< Of that column.
  };

  /// Takes the rungs, after the first refinement.
  std::span<const Verdict> ascend();

  Next refine();
  Next refine_beside_null_space();
  Next refine_failing_rows();
  template <int MostSteps>
  Next gmres();
  template <Remedy Which>
  Next factor_again();
  Next replace_a_vanishing_pivot();
  Next factor_for_this_solution();
  Next relax();

  Next take(Next (Ladder::*step)());
  bool misses(Aim aim, const Verdict& verdict) const;
  Index first_short_of(Aim aim, Index from = 0) const;
  System<T> system();
  std::span<T> column(Index j) const;
  /// Returns `use(solution)` for column j in host memory, and keeps what that improves.
  template <class Use>
  auto on_host(Index j, Use use);

  FactoredMatrix<T>& matrix_;
  const CallerArrays<T>& arrays_;
  const double tolerance_;
  double target_;
  RefinementVectors<T> vectors_;
  ImmediateRefinement<T> immediate_;
  std::vector<Verdict> verdicts_;
  std::optional<Error> shortage_;
  Climb* climb_ = nullptr;
};

}  // namespace sluice
