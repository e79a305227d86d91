// Refinement of one column without tasks, which would cost a small system more than its arithmetic.
#pragma once

#include "solve/convergence.hpp"
#include "solve/system.hpp"

namespace sluice {

/// It follows the rules of `solve_and_refine`. Its vectors are kept from solve to solve.
template <class T>
class ImmediateRefinement {
 public:
  /// For factors that solve at once. b and x are in host memory, and may be the same. Returns the norms of x.
  ResidualNorms solve(const System<T>& system, std::span<const T> b, std::span<T> x, double target) {
    b_ = b;
    if (b.data() == x.data()) {
      copy_of_b_.assign(b.begin(), b.end());
      b_ = copy_of_b_;
    }
    residual_.resize(b.size());
    system.factors.solve_at_once(b.data(), x.data(), system.transposed);

    ResidualNorms best;
    const auto settle = [&](Index /*column*/, bool latest, const ResidualNorms& norms) {
      if (!latest) std::ranges::copy(last_x_, x.begin());
      best = norms;
    };
    for (convergence_.start(1, target);; take_step(system, x)) {
      const ResidualNorms norms = system.matrix.residual(b_, x, residual_, steps() > 0 ? last_x_.data() : nullptr);
      if (!convergence_.wants_a_step({&norms, 1}, settle)) return best;
    }
  }

  /// Makes the vectors for solves of this order now.
  void reserve(Index order) {
    residual_.reserve(order);
    last_x_.reserve(order);
  }

  /// These are of the last solve. Its b is there even if x has taken its place.
  int steps() const { return convergence_.steps(); }
  std::span<const T> b() const { return b_; }

 private:
  void take_step(const System<T>& system, std::span<T> x) {
    last_x_.assign(x.begin(), x.end());
    system.factors.solve_at_once(residual_.data(), residual_.data(), system.transposed);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += residual_[i];
  }

  Convergence<T> convergence_;
  std::span<const T> b_;
  Array<T> copy_of_b_;
  Array<T> residual_;  ///< Then the correction.
  Array<T> last_x_;
};

}  // namespace sluice
