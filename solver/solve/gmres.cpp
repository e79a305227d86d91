// Flexible GMRES, preconditioned from the right. Row i is weighted by 1 / (|A||x| + |b|)_i, so that the norm which it
// minimizes is the componentwise backward error's, and small rows are not drowned by large ones.
#include <algorithm>

#include "solve/basis.hpp"
#include "solve/rescue.hpp"

namespace sluice {
namespace {

using kernels::conjugate;
using kernels::modulus;

constexpr int most_cycles = 6;
constexpr Index longest_cycle = 30;

/// GMRES from one restart to the next.
template <class T>
class Cycle {
  using Wide = typename Basis<T>::Wide;
  using Vector = typename Basis<T>::Vector;

  struct Rotation {
    Wide cosine;
    Wide sine;

    void apply(Wide& a, Wide& b) const {
      const Wide first = conjugate(cosine) * a + conjugate(sine) * b;
      b = cosine * b - sine * a;
      a = first;
    }
  };

 public:
  Cycle(const HostSystem<T>& system, const BestSolution<T>& start)
      : system_(system),
        basis_(system.host_matrix(),
               bounded_row_sizes(system.host_matrix(), start, machine_epsilon<T> * machine_epsilon<T>)),
        zero_(start.x.size()),
        scratch_(start.x.size()) {
    system.host_matrix().residual(start.b, start.x, scratch_);
    right_side_ = {basis_.add(basis_.weighted(scratch_))};
  }

  /// The weighted residual's Euclidean norm, which bounds the componentwise error.
  double residual() const { return modulus(right_side_.back()); }
  Index steps() const { return count(directions_); }

  /// Returns false if the space cannot grow.
  bool step() {
    basis_.unweigh(basis_.last(), scratch_);
    std::vector<T> direction(scratch_.size());
    system_.apply_inverse(scratch_, direction);
    system_.host_matrix().residual(zero_, direction, scratch_);  // minus the product

    Vector next = basis_.weighted(scratch_);
    Vector column = basis_.orthogonalize(next);
    const double length = basis_.add(std::move(next));
    for (std::size_t k = 0; k < rotations_.size(); ++k) rotations_[k].apply(column[k], column[k + 1]);
    const double diagonal = std::hypot(modulus(column.back()), length);
    if (diagonal == 0 || !std::isfinite(diagonal)) return false;

    rotations_.push_back({column.back() / diagonal, length / diagonal});
    column.back() = diagonal;
    right_side_.emplace_back();
    rotations_.back().apply(right_side_.end()[-2], right_side_.back());
    triangle_.push_back(std::move(column));
    directions_.push_back(std::move(direction));
    return length > 0;
  }

  std::vector<T> corrected(std::span<const T> x) const {
    Vector y = right_side_;
    Vector correction(x.size());
    for (Index j = steps() - 1; j >= 0; --j) {
      y[j] /= triangle_[j][j];
      for (Index i = 0; i < j; ++i) y[i] -= triangle_[j][i] * y[j];
      for (std::size_t i = 0; i < x.size(); ++i) correction[i] += y[j] * Wide(directions_[j][i]);
    }
    std::vector<T> result(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) result[i] = static_cast<T>(Wide(x[i]) - correction[i]);
    return result;
  }

 private:
  const HostSystem<T>& system_;
  Basis<T> basis_;
  const std::vector<T> zero_;
  std::vector<T> scratch_;
  std::vector<std::vector<T>> directions_;
  std::vector<Vector> triangle_;  ///< The columns of the rotated Hessenberg matrix.
  std::vector<Rotation> rotations_;
  Vector right_side_;
};

}  // namespace

template <class T>
int improve_by_gmres(const HostSystem<T>& system, BestSolution<T>& best, double target, int most_steps) {
  int steps = 0;
  std::vector<T> residual(best.x.size());
  const double& error = best.norms.componentwise;
  for (int c = 0; c < most_cycles && error > target && std::isfinite(error); ++c) {
    Cycle<T> cycle(system, best);
    const Index length = std::min(longest_cycle, most_steps - steps);
    while (cycle.steps() < length && cycle.step() && cycle.residual() > target / 4) continue;
    steps += cycle.steps();

    const double before = error;
    best.offer(system.host_matrix(), cycle.corrected(best.x), residual);
    if (error > before / 2 || steps >= most_steps) break;
  }
  return steps;
}

#define SLUICE_INSTANTIATE(T) template int improve_by_gmres(const HostSystem<T>&, BestSolution<T>&, double, int);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
