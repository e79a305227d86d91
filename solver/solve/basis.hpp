// Orthonormal vectors in double precision, in which row i of a residual counts divided by a size of its own.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "solve/host_system.hpp"

namespace sluice {

template <class T>
class Basis {
 public:
  using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;
  using Vector = std::vector<Wide>;

  /// Keeps a reference to `ranks`.
  Basis(const Reductions& ranks, Array<double> sizes) : ranks_(ranks), sizes_(std::move(sizes)) {}

  const Array<double>& sizes() const { return sizes_; }
  const Vector& last() const { return vectors_.back(); }

  Vector weighted(std::span<const T> residual) const {
    Vector v(sizes_.size());
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = Wide(residual[i]) / sizes_[i];
    return v;
  }

  void unweigh(const Vector& v, std::span<T> residual) const {
    for (std::size_t i = 0; i < v.size(); ++i) residual[i] = static_cast<T>(v[i] * sizes_[i]);
  }

  /// Takes the basis's part out of v, by modified Gram-Schmidt. Returns the coefficients of that part.
  Vector orthogonalize(Vector& v) const {
    Vector coefficients;
    for (const Vector& q : vectors_) {
      Wide dot{};
      for (std::size_t i = 0; i < v.size(); ++i) dot += kernels::conjugate(q[i]) * v[i];
      dot = ranks_.sum(dot);
      for (std::size_t i = 0; i < v.size(); ++i) v[i] -= dot * q[i];
      coefficients.push_back(dot);
    }
    return coefficients;
  }

  double length(const Vector& v) const {
    double squares = 0;
    for (const Wide& entry : v) squares += std::norm(entry);
    return std::sqrt(ranks_.sum(squares));
  }

  /// Appends a vector that is orthogonal to the others, and returns the length that it had.
  double add(Vector v) {
    const double norm = length(v);
    for (Wide& entry : v) entry /= norm;
    vectors_.push_back(std::move(v));
    return norm;
  }

 private:
  const Reductions& ranks_;
  Array<double> sizes_;
  std::vector<Vector> vectors_;
};

/// Numbers of either sign, with moduli between 1 and 2, that are the same for the same seed on every machine.
template <class T>
Array<T> random_vector(Elements elements, unsigned seed) {
  std::mt19937 random(seed);
  Array<T> v(elements.size);
  for (Index i = 0; i < elements.size; ++i) {
    random.discard(elements.name_of(i) - (i > 0 ? elements.name_of(i - 1) + 1 : 0));
    const auto bits = static_cast<std::uint32_t>(random());
    v[i] = static_cast<Real<T>>((bits % 2 == 0 ? 1 : -1) * (1 + bits * 0x1p-32));
  }
  return v;
}

template <class T>
Array<T> random_vector(Index order, unsigned seed) {
  return random_vector<T>(Elements{order, order}, seed);
}

}  // namespace sluice
