// Flexible GMRES, preconditioned from the right. Row i is weighted by 1 / (|A||x| + |b|)_i, so that the norm which it
// minimizes is the componentwise backward error's, and small rows are not drowned by large ones.
#include "solve/gmres.hpp"

#include <algorithm>

namespace sluice {
namespace {

using kernels::conjugate;
using kernels::modulus;

constexpr int most_cycles = 6;
constexpr Index longest_cycle = 30;

template <class T>
class Cycle {
  using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;
  using Vector = std::vector<Wide>;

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
  Cycle(const System<T>& system, std::span<const T> b, std::span<const T> x)
      : system_(system), sizes_(system.row_sizes(b, x)), zero_(x.size()), scratch_(x.size()) {
    // A row without any size has no residual yet, and is weighted as if x had its largest entry there.
    const std::vector<T> level(x.size(), static_cast<Real<T>>(system.residual(b, x, scratch_).x));
    const Array<double> relaxed = system.row_sizes(b, level);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double least = b[i] == T{} ? relaxed[i] * std::numeric_limits<Real<T>>::epsilon() : 0;
      sizes_[i] = std::max({sizes_[i], least, std::numeric_limits<double>::min()});
    }
    Vector first = weighted_scratch();
    right_side_ = {normalize(first)};
    basis_.push_back(std::move(first));
  }

  /// The weighted residual's Euclidean norm, which bounds the componentwise error.
  double residual() const { return modulus(right_side_.back()); }
  Index steps() const { return count(directions_); }

  /// Returns false if the space cannot grow.
  bool step() {
    for (std::size_t i = 0; i < sizes_.size(); ++i) scratch_[i] = static_cast<T>(basis_.back()[i] * sizes_[i]);
    std::vector<T> direction(sizes_.size());
    system_.apply_inverse(scratch_, direction);
    system_.residual(zero_, direction, scratch_);  // minus the product

    Vector next = weighted_scratch();
    Vector column = orthogonalize(next);
    const double length = normalize(next);
    for (std::size_t k = 0; k < rotations_.size(); ++k) rotations_[k].apply(column[k], column[k + 1]);
    const double diagonal = std::hypot(modulus(column.back()), length);
    if (diagonal == 0 || !std::isfinite(diagonal)) return false;

    rotations_.push_back({column.back() / diagonal, length / diagonal});
    column.back() = diagonal;
    right_side_.emplace_back();
    rotations_.back().apply(right_side_.end()[-2], right_side_.back());
    triangle_.push_back(std::move(column));
    directions_.push_back(std::move(direction));
    basis_.push_back(std::move(next));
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
  Vector weighted_scratch() const {
    Vector v(sizes_.size());
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = Wide(scratch_[i]) / sizes_[i];
    return v;
  }

  /// Modified Gram-Schmidt. Returns the coefficients.
  Vector orthogonalize(Vector& v) const {
    Vector coefficients;
    for (const Vector& q : basis_) {
      Wide dot{};
      for (std::size_t i = 0; i < v.size(); ++i) dot += conjugate(q[i]) * v[i];
      for (std::size_t i = 0; i < v.size(); ++i) v[i] -= dot * q[i];
      coefficients.push_back(dot);
    }
    return coefficients;
  }

  static double normalize(Vector& v) {
    double squares = 0;
    for (const Wide& entry : v) squares += std::norm(entry);
    const double length = std::sqrt(squares);
    for (Wide& entry : v) entry /= length;
    return length;
  }

  const System<T>& system_;
  Array<double> sizes_;
  const std::vector<T> zero_;
  std::vector<T> scratch_;
  std::vector<Vector> basis_;
  std::vector<std::vector<T>> directions_;
  std::vector<Vector> triangle_;  ///< The columns of the rotated Hessenberg matrix.
  std::vector<Rotation> rotations_;
  Vector right_side_;
};

}  // namespace

template <class T>
int improve_by_gmres(const System<T>& system, std::span<const T> b, std::span<T> x, ResidualNorms& norms, double target,
                     int most_steps) {
  int steps = 0;
  std::vector<T> residual(x.size());
  for (int c = 0; c < most_cycles && norms.componentwise > target && std::isfinite(norms.componentwise); ++c) {
    Cycle<T> cycle(system, b, x);
    const Index length = std::min(longest_cycle, most_steps - steps);
    while (cycle.steps() < length && cycle.step() && cycle.residual() > target / 4) continue;
    steps += cycle.steps();

    const std::vector<T> trial = cycle.corrected(x);
    const ResidualNorms reached = system.residual(b, trial, residual);
    const double before = norms.componentwise;
    if (reached.componentwise < before) {
      std::ranges::copy(trial, x.begin());
      norms = reached;
    }
    if (reached.componentwise > before / 2 || steps >= most_steps) break;
  }
  return steps;
}

#define SLUICE_INSTANTIATE(T) \
  template int improve_by_gmres(const System<T>&, std::span<const T>, std::span<T>, ResidualNorms&, double, int);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
