// When one iterate is better than another, and when refinement stops.
#pragma once

#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"

namespace sluice {

using kernels::ResidualNorms;

template <class T>
inline constexpr double machine_epsilon = std::numeric_limits<Real<T>>::epsilon();

/// The componentwise backward error at which refinement stops: 8e-15 in double precision.
template <class T>
inline constexpr double refinement_target = 36 * machine_epsilon<T>;

template <class T>
inline constexpr double default_tolerance = sizeof(Real<T>) == sizeof(double) ? 1e-12 : 5e-4;

/// A factor that costs half of the digits: about 1 / sqrt(epsilon).
template <class T>
inline constexpr double half_the_digits = sizeof(Real<T>) == sizeof(double) ? 0x1p26 : 0x1p12;

/// How much larger |A||x| is than b. It is large only if the terms of A x cancel, so that x is near a null vector.
inline double amplification(const ResidualNorms& norms) { return norms.products_by_row / norms.b_by_row; }

/// Whether x is a null vector in more than half of its digits.
template <class T>
bool is_dominated(const ResidualNorms& norms) {
  return amplification(norms) > half_the_digits<T>;
}

/// Whether an iterate is to take the place of the best one so far. Adding a huge null vector to x shrinks the backward
/// error and drowns the solution, so an x that has grown must also have a smaller residual.
template <class T>
bool replaces(const ResidualNorms& iterate, const ResidualNorms& best) {
  const double harmless_growth = best.componentwise <= default_tolerance<T> ? 2 : std::sqrt(half_the_digits<T>);
  const bool inflated = iterate.x > harmless_growth * best.x && iterate.residual_by_row > best.residual_by_row;
  return !inflated && iterate.componentwise <= best.componentwise;
}

/// Refines each column until its error is at most the target or no longer halves.
///
/// Near a singular matrix, a step turns the rounding errors of the residual into a move along the near null space. An
/// eigensolver needs every solve to apply the same operator, and cannot bear that. So a first step that moves x by far
/// more than its backward error is taken back, if the first solution has passed or nearly so.
template <class T>
class Convergence {
 public:
  Convergence() = default;
  Convergence(Index columns, double target) { start(columns, target); }

  /// Starts over, in the room that it has.
  void start(Index columns, double target) {
    open_.resize(columns);
    std::iota(open_.begin(), open_.end(), 0);
    best_.assign(columns, {});
    target_ = target;
    steps_ = 0;
  }

  /// Takes the norms of the latest iterates, and calls `settle(column, latest, norms)` for each column that stops now,
  /// with whether its latest iterate is the best or the one before. The `step` of those norms is 0, unless the first
  /// step was taken back. Returns whether another step is needed.
  template <class Settle>
  bool wants_a_step(std::span<const ResidualNorms> norms, Settle settle) {
    std::erase_if(open_, [&](Index j) {
      ResidualNorms& best = best_[j];
      if (steps_ == 1 && is_noise(norms[j].step, best)) best.step = norms[j].step;
      const bool keeps_latest = steps_ == 0 || (best.step == 0 && replaces<T>(norms[j], best));
      const double before = steps_ == 0 ? HUGE_VAL : best.componentwise;
      if (keeps_latest) {
        best = norms[j];
        best.step = 0;
        if (best.componentwise > target_ && best.componentwise < before / 2 && steps_ < most_steps) return false;
      }
      settle(j, keeps_latest, best);
      return true;
    });
    if (!open_.empty()) ++steps_;
    return !open_.empty();
  }

  int steps() const { return steps_; }
  /// The columns that have not stopped, ascending.
  const std::vector<Index>& open() const { return open_; }

 private:
  /// Enough to gain 14 digits at half a digit a step. What converges more slowly is better left to GMRES.
  static constexpr int most_steps = 28;

  /// An x that is itself near a null vector bears less noise. With these limits, shifts at any distance
  /// from a double eigenvalue give eigenvalues as accurate as unrefined solves do.
  static bool is_noise(double step, const ResidualNorms& first) {
    constexpr double amplified = sizeof(Real<T>) == sizeof(double) ? 0x1p21 : 0x1p12;
    const double error = first.componentwise;
    if (!(amplification(first) > amplified))
      return error <= default_tolerance<T> && step > half_the_digits<T> * error * first.x;
    if (error <= 1000 * default_tolerance<T>) return step > 64 * error * first.x;
    // Rows in which the null vectors vanish have large errors of their own, which the ladder mends apart.
    const double overall = first.residual_by_row / first.products_by_row;
    return overall <= default_tolerance<T> && step > amplified * overall * first.x;
  }

  std::vector<Index> open_;
  std::vector<ResidualNorms> best_;
  double target_ = 0;
  int steps_ = 0;
};

}  // namespace sluice
