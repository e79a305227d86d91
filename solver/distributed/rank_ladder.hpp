// The lower rungs of the ladder, which the ranks climb together: those that need neither other factors nor the whole
// matrix. A solution counts only where the whole ladder would end with it. All else is left to the leader.
#pragma once

#include "distributed/rank_system.hpp"
#include "solve/probes.hpp"

namespace sluice::distributed {

/// It serves one set of factors. All ranks make each call, in a run of the communicator, and get the same result.
template <class T>
class RankLadder {
 public:
  /// Keeps references to the first three. `creation` is the command that made the fronts.
  RankLadder(runtime::Runtime& rt, RankMatrix<T>& matrix, RankFronts<T>& fronts, const Command& creation);

  const RankSystem<T>& system(bool transposed) const { return transposed ? transposed_ : plain_; }

  /// Nothing if a column needs a higher rung, or is bad input.
  std::optional<Accuracy> solve(View<const T> b, View<T> x, bool transposed, Aims aims);
  /// Whether `FactoredMatrix::confirm_factors` is known to keep these.
  bool confirm();
  /// Whether `refinement_contracts` is known to hold.
  bool contracts();

 private:
  bool climb(View<const T> b, View<T> x, bool transposed, Aims aims, Accuracy& accuracy);
  const Probe& probe();

  RankMatrix<T>& matrix_;
  const RankSystem<T> plain_;
  const RankSystem<T> transposed_;
  const bool is_mixed_;
  const bool rows_are_cols_;
  std::optional<Probe> probe_;
  std::optional<bool> contracts_;
  std::optional<bool> confirmed_;
};

}  // namespace sluice::distributed
