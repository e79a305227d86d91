#include "solve/probes.hpp"

#include "sluice/kernels/entry.hpp"
#include "solve/basis.hpp"
#include "solve/convergence.hpp"

namespace sluice {
namespace {

/// A vector whose entries are all of one size after scaling.
template <class T>
Array<T> random_solution(const HostMatrix<T>& matrix, const Scaling& scaling) {
  constexpr int most = std::numeric_limits<Real<T>>::max_exponent - 16;
  Array<T> x = random_vector<T>(matrix.col_elements(), 0);
  for (Index j = 0; j < count(x); ++j) x[j] = kernels::scaled(x[j], std::clamp<int>(scaling.cols[j], -most, most));
  return x;
}

/// The largest modulus after scaling. A NaN counts as infinity.
template <class T>
double scaled_norm(const HostMatrix<T>& matrix, const Array<T>& x, const Scaling& scaling) {
  double norm = 0;
  for (Index j = 0; j < count(x); ++j) {
    const double size = kernels::scaled(kernels::modulus(x[j]), -scaling.cols[j]);
    norm = std::max(norm, std::isnan(size) ? HUGE_VAL : size);
  }
  return matrix.largest(norm);
}

/// A pivot made of rounding errors may happen to shrink the error along a null vector. That vector gives itself away:
/// x' A x is lost in the rounding errors of its terms. It is the left null vector too only in a Hermitian matrix, and
/// in any other each row of A x has to be that small.
template <class T>
bool is_null_vector(HostMatrix<T>& matrix, const Array<T>& x, const Array<T>& product) {
  const Array<double> sizes = matrix.row_sizes(Array<T>(x.size(), T{}), x);
  std::complex<double> sum = 0;
  double terms = 0;
  bool rows_vanish = true;
  for (Index i = 0; i < count(x); ++i) {
    sum += std::conj(std::complex<double>(x[i])) * std::complex<double>(product[i]);
    terms += kernels::modulus(x[i]) * sizes[i];
    rows_vanish = rows_vanish && kernels::modulus(product[i]) <= 32 * machine_epsilon<T> * sizes[i];
  }
  if (!matrix.any(!rows_vanish)) return true;
  terms = matrix.sum(terms);
  return std::abs(matrix.sum(sum)) < 2 * machine_epsilon<T> * terms &&
         (matrix.whole() == nullptr || matrix.whole()->has(Symmetry::hermitian));
}

}  // namespace

template <class T>
Probe probe_factors(const HostSystem<T>& system, const Scaling& scaling) {
  HostMatrix<T>& matrix = system.host_matrix();
  Array<T> known = random_solution(matrix, scaling);
  Array<T> b(known.size());
  Array<T> x(known.size());
  Array<T> r(known.size(), T{});
  matrix.residual(r, known, b);  // b = -A known
  system.apply_inverse(b, x);
  for (Index j = 0; j < count(x); ++j) known[j] += x[j];
  const double error = scaled_norm(matrix, known, scaling);
  return {matrix.residual(b, x, r).componentwise * half_the_digits<T> <= 1, error > 1e5 * machine_epsilon<T>,
          error > half_the_digits<T>};
}

template <class T>
bool refinement_contracts(const HostSystem<T>& system, const Scaling& scaling) {
  constexpr int steps = 3;
  HostMatrix<T>& matrix = system.host_matrix();
  Array<T> error = random_solution(matrix, scaling);
  const Array<T> zero(error.size(), T{});
  Array<T> residual(error.size());
  Array<T> correction(error.size());
  double shrinkage = 0;
  for (int step = 0; step < steps; ++step) {
    const double before = scaled_norm(matrix, error, scaling);
    matrix.residual(zero, error, residual);
    if (step > 0 && is_null_vector(matrix, error, residual)) return false;
    system.apply_inverse(residual, correction);
    for (Index j = 0; j < count(error); ++j) error[j] += correction[j];
    shrinkage = scaled_norm(matrix, error, scaling) / before;
    if (shrinkage == 0 || !std::isfinite(shrinkage)) break;
    for (T& entry : error) entry = kernels::scaled(entry, -std::ilogb(shrinkage));  // or it would underflow
  }
  return shrinkage <= 0.25;
}

#define SLUICE_INSTANTIATE(T)                                         \
  template Probe probe_factors(const HostSystem<T>&, const Scaling&); \
  template bool refinement_contracts(const HostSystem<T>&, const Scaling&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
