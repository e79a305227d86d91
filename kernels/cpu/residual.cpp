#include "sluice/kernels/residual.hpp"

#include <algorithm>

namespace sluice::kernels::cpu {
namespace {

/// Up to this length, the rounding errors of a plain sum stay far below any backward error that is asked for.
constexpr Offset short_row = 128;

template <class T>
using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

template <class T>
struct PlainSum {
  T sum{};
  void add(T term) { sum += term; }
  T value() const { return sum; }
};

/// Spelled out, because std::complex takes a slow detour for the sake of infinities.
template <class T>
Wide<T> product(T a, T b) {
  if constexpr (is_complex<T>) {
    const double re = a.real();
    const double im = a.imag();
    return {re * b.real() - im * b.imag(), re * b.imag() + im * b.real()};
  } else {
    return static_cast<double>(a) * b;
  }
}

template <class Sum, class T>
inline RowSums row_residual(const ResidualProblem<T>& problem, Index i) {
  RowSums row{0, 0, 0, modulus(problem.b[i]), problem.starts[i + 1] - problem.starts[i]};
  Sum sum{Wide<T>(problem.b[i])};
  for (Offset e = problem.starts[i]; e < problem.starts[i + 1]; ++e) {
    const Wide<T> term = product(problem.values[e], problem.x[problem.cols[e]]);
    sum.add(-term);
    row.products += modulus(term);
    row.matrix += modulus(problem.values[e]);
  }
  problem.r[i] = static_cast<T>(sum.value());
  row.residual = modulus(sum.value());
  return row;
}

void raise(double& largest, double value) { largest = std::max(largest, std::isnan(value) ? HUGE_VAL : value); }

/// Raises `largest` to `value / divisor`, but divides only if that changes it.
void raise_to_quotient(double& largest, double value, double divisor) {
  if (value > largest * divisor) [[unlikely]]
    raise(largest, value / divisor);
}

}  // namespace

template <class T>
ResidualNorms residual_rows(const ResidualProblem<T>& problem, Index begin, Index end) {
  ResidualNorms norms;
  for (Index i = begin; i < end; ++i) {
    const RowSums row = problem.starts[i + 1] - problem.starts[i] <= short_row
                            ? row_residual<PlainSum<Wide<T>>>(problem, i)
                            : row_residual<CompensatedSum<Wide<T>>>(problem, i);
    norms.residual = std::max(norms.residual, row.residual);
    norms.matrix = std::max(norms.matrix, row.matrix);
    norms.b = std::max(norms.b, row.b);
    raise_to_quotient(norms.residual_by_row, row.residual, row.matrix);
    raise_to_quotient(norms.b_by_row, row.b, row.matrix);
    raise_to_quotient(norms.products_by_row, row.products, row.matrix);
    if (const double size = modulus(problem.x[i]); !(size <= norms.x)) [[unlikely]]
      raise(norms.x, size);
    const double scale = row.products + row.b;
    if (row.residual <= norms.componentwise * scale && scale + row.residual < HUGE_VAL) continue;
    // Few rows get here: those that may be the worst so far, and any with a NaN.
    const double error = row_error<T>(row);
    if (error > norms.componentwise) norms.worst_row = i;
    raise(norms.componentwise, error);
    raise(norms.residual, row.residual);
    raise(norms.matrix, row.matrix);
    raise(norms.b, row.b);
  }
  for (Index i = begin; i < end && problem.last_x != nullptr; ++i) {
    norms.step = std::max(norms.step, modulus(Wide<T>(problem.x[i]) - Wide<T>(problem.last_x[i])));
  }
  return norms;
}

#define SLUICE_INSTANTIATE(T) template ResidualNorms residual_rows(const ResidualProblem<T>&, Index, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::kernels::cpu
