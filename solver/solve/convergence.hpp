// When refinement stops.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"

namespace sluice {

/// A column is refined until its error is at most the target or no longer halves.
class Convergence {
 public:
  Convergence(Index columns, double target) : open_(columns), last_(columns), target_(target) {
    std::iota(open_.begin(), open_.end(), 0);
  }

  /// Takes the norms of the latest iterates, and calls `settle(column, latest, norms)` for each column that stops now,
  /// with whether its latest iterate is the best or the one before. Returns whether another step is needed.
  template <class Settle>
  bool wants_a_step(std::span<const kernels::ResidualNorms> norms, Settle settle) {
    std::erase_if(open_, [&](Index j) {
      const double error = norms[j].componentwise;
      const double before = steps_ == 0 ? HUGE_VAL : last_[j].componentwise;
      if (error > target_ && error < before / 2 && steps_ < most_steps) {
        last_[j] = norms[j];
        return false;
      }
      error <= before ? settle(j, true, norms[j]) : settle(j, false, last_[j]);
      return true;
    });
    if (!open_.empty()) ++steps_;
    return !open_.empty();
  }

  int steps() const { return steps_; }

 private:
  /// Enough to gain 14 digits at half a digit a step. What converges more slowly is better left to GMRES.
  static constexpr int most_steps = 28;

  std::vector<Index> open_;
  std::vector<kernels::ResidualNorms> last_;
  double target_;
  int steps_ = 0;
};

}  // namespace sluice
