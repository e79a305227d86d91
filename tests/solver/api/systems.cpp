#include "systems.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <map>
#include <numeric>

namespace sluice::trial {
namespace {

using Extended = std::complex<long double>;

/// The entries of the matrix that `operation` solves with, with duplicates summed.
std::map<std::pair<int, int>, Number> entries_of(const Matrix& a, Operation operation) {
  std::map<std::pair<int, int>, Number> entries;
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    const auto place =
        operation == Operation::plain ? std::pair(a.rows[e], a.cols[e]) : std::pair(a.cols[e], a.rows[e]);
    entries[place] += operation == Operation::adjoint ? std::conj(a.values[e]) : a.values[e];
  }
  return entries;
}

}  // namespace

void Matrix::add(int i, int j, Number value) {
  rows.push_back(i);
  cols.push_back(j);
  values.push_back(value);
}

Matrix Matrix::tamed(bool symmetric) const {
  Matrix tame = *this;
  for (std::size_t e = 0; e < values.size(); ++e)
    tame.values[e] = rows[e] == cols[e] ? 1 : symmetric || rows[e] > cols[e] ? 0x1p-12 : 0x1p-13;
  return tame;
}

Vector Matrix::times(const Vector& x, Operation operation) const {
  Vector b(x.size());
  for (const auto& [place, value] : entries_of(*this, operation)) {
    for (std::size_t first = 0; first < x.size(); first += order)
      b[first + place.first] += value * x[first + place.second];
  }
  return b;
}

Matrix dense(const std::vector<Vector>& rows) {
  Matrix a{static_cast<int>(rows.size())};
  for (int i = 0; i < a.order; ++i) {
    for (int j = 0; j < a.order; ++j) a.add(i, j, rows[i][j]);
  }
  return a;
}

Matrix cube(int side) {
  Matrix a{side * side * side};
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, 6);
    for (const int step : {1, side, side * side}) {
      if (i / step % side == 0) continue;
      a.add(i, i - step, -1.25);
      a.add(i - step, i, -0.75);
    }
  }
  return a;
}

Number Random::number() {
  const auto part = [&] { return (below(2) == 0 ? 0x1p-16 : -0x1p-16) * ((1 << 14) + below(1 << 16)); };
  const double real = part();
  return {real, scalar_ == Scalar::complex32 || scalar_ == Scalar::complex64 ? part() : 0};
}

Vector Random::vector(int size) {
  Vector v(size);
  for (Number& entry : v) entry = number();
  return v;
}

Matrix Random::with_wild_rows(Matrix a, int begin, int end) {
  std::vector<double> scales(a.order, 1);
  std::generate(scales.begin() + begin, scales.begin() + end, [&] { return std::exp2(below(200)); });
  for (std::size_t k = 0; k < a.values.size(); ++k) a.values[k] *= scales[a.rows[k]];
  return a;
}

Matrix Random::matrix(Family family, int order) {
  std::map<std::pair<int, int>, Number> entries;
  std::vector<int> strong(order);  // the column of each row's largest entry, which keeps the matrix far from singular
  std::iota(strong.begin(), strong.end(), 0);
  const int constraints = family == Family::saddle_point ? order / 3 : 0;
  const int side = static_cast<int>(std::sqrt(order)) + 1;
  for (int i = 0; i < order; ++i) {
    if (family != Family::reducible && family != Family::grid && constraints == 0)
      std::swap(strong[i], strong[below(i + 1)]);
    if (family == Family::grid && i % 2 == 1 && below(4) == 0) std::swap(strong[i], strong[i - 1]);
    if (i < constraints) std::swap(strong[i], strong[order - 1 - i]);
  }
  for (int i = 0; i < order; ++i) {
    for (int k = 0; k < 4; ++k) {
      int j = family == Family::grid ? i + std::array{1, -1, side, -side}[k] : below(order);
      if (family == Family::reducible && j > i) j = i + j % 3;
      if (j < 0 || j >= order || (i < constraints && j < constraints) || (constraints > 0 && k > 1)) continue;
      entries[{i, j}] = number();
      if (constraints > 0) entries[{j, i}] = entries[{i, j}];
    }
    const bool zero = family == Family::zero_diagonal || family == Family::grid || i < constraints;
    entries[{i, i}] = zero ? 0 : number() * (family == Family::weak_diagonal ? 0x1p-20 : 1);
  }
  for (int i = 0; i < order; ++i) entries[{i, strong[i]}] = 16.0 * number();

  const int spread = family != Family::badly_scaled ? 0 : is_single(scalar_) ? 20 : 200;
  std::vector<int> exponents(2 * static_cast<std::size_t>(order));
  for (int& exponent : exponents) exponent = below(2 * spread + 1) - spread;
  Matrix a{order};
  for (const auto& [place, value] : entries) {
    a.add(place.first, place.second, value * std::exp2(exponents[place.first] + exponents[order + place.second]));
  }
  return a;
}

Matrix Random::matrix(SymmetricFamily family, int order, bool hermitian) {
  order += order % 2;
  std::map<std::pair<int, int>, Number> entries;
  const auto couple = [&](int i, int j, Number value) {
    entries[{i, j}] = value;
    entries[{j, i}] = hermitian ? std::conj(value) : value;
  };
  std::vector<int> shuffled(order);  // neighbours in it get a large entry, which keeps the matrix far from singular
  std::iota(shuffled.begin(), shuffled.end(), 0);
  for (int i = 0; i < order; ++i) std::swap(shuffled[i], shuffled[below(i + 1)]);
  const auto is_constraint = [&](int k) {
    return family == SymmetricFamily::saddle_point && k % 2 == 1 && 3 * k < 2 * order;
  };
  for (int k = 0; k < order; ++k) {
    for (int edge = 0; edge < 2; ++edge) {
      const int other = below(order);
      if (!is_constraint(k) || !is_constraint(other)) couple(shuffled[k], shuffled[other], number());
    }
  }
  for (int k = 0; k < order; ++k) {
    const Number diagonal = hermitian ? Number(number().real()) : number();
    const bool zero = is_constraint(k) || family == SymmetricFamily::zero_diagonal;
    const double size = family == SymmetricFamily::mixed_diagonal ? std::array{0.0, 0x1p-12, 1.0, 4.0}[below(4)] : 1;
    couple(shuffled[k], shuffled[k], family == SymmetricFamily::definite ? 32 + below(8) : zero ? 0 : size * diagonal);
    if (k % 2 == 1 && family != SymmetricFamily::definite) couple(shuffled[k], shuffled[k - 1], 32.0 * number());
  }
  Matrix a{order};
  for (const auto& [place, value] : entries) a.add(place.first, place.second, value);
  return a;
}

double backward_error(const Matrix& a, const Vector& b, const Vector& x, Operation operation) {
  std::vector<Extended> residual(b.begin(), b.end());
  std::vector<long double> sizes(b.size());
  for (const auto& [place, value] : entries_of(a, operation)) {
    for (std::size_t first = 0; first < x.size(); first += a.order) {
      const Extended term = Extended(value) * Extended(x[first + place.second]);
      residual[first + place.first] -= term;
      sizes[first + place.first] += std::abs(term);
    }
  }
  long double worst = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    const long double error = residual[i] == Extended() ? 0 : std::abs(residual[i]) / (sizes[i] + std::abs(b[i]));
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  return static_cast<double>(worst);
}

Oracle::Oracle(const Matrix& a, const Vector& b) : x(b.size()) {
  Eigen::MatrixXcd full = Eigen::MatrixXcd::Zero(a.order, a.order);
  for (std::size_t e = 0; e < a.values.size(); ++e) full(a.rows[e], a.cols[e]) += a.values[e];
  const Eigen::PartialPivLU<Eigen::MatrixXcd> lu(full);
  const Eigen::MatrixXcd inverse = lu.inverse();
  phase = static_cast<double>(lu.permutationP().determinant());
  log_magnitude = 0;
  double norm = 0;
  double inverse_norm = 0;
  for (int i = 0; i < a.order; ++i) {
    phase *= lu.matrixLU()(i, i) / std::abs(lu.matrixLU()(i, i));
    log_magnitude += std::log(std::abs(lu.matrixLU()(i, i)));
    norm = std::max(norm, full.row(i).lpNorm<1>());
    inverse_norm = std::max(inverse_norm, inverse.row(i).lpNorm<1>());
    for (int j = 0; j < a.order; ++j) x[i] += inverse(i, j) * b[j];
  }
  condition = norm * inverse_norm;
}

Inertia dense_inertia(const Matrix& a) {
  Eigen::MatrixXd full =
      Eigen::MatrixXd::Zero(2 * Eigen::Index{a.order}, 2 * Eigen::Index{a.order});  // has each eigenvalue twice
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    const Number z = a.values[e];
    full.block<2, 2>(2 * Eigen::Index{a.rows[e]}, 2 * Eigen::Index{a.cols[e]}) +=
        Eigen::Matrix2d({{z.real(), -z.imag()}, {z.imag(), z.real()}});
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(full, Eigen::EigenvaluesOnly);
  const std::int64_t negative = (eigen.eigenvalues().array() < 0).count() / 2;
  return {a.order - negative, negative, 0};
}

double relative_distance(const Vector& found, const Vector& expected) {
  double distance = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    distance = std::isfinite(std::abs(found[i])) ? std::max(distance, std::abs(found[i] - expected[i])) : HUGE_VAL;
    size = std::max(size, std::abs(expected[i]));
  }
  return distance / size;
}

}  // namespace sluice::trial
