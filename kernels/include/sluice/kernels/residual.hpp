// The residual of a sparse system, and the backward errors that follow from it.
#pragma once

#include <cmath>
#include <limits>

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

/// r = b - A x, for a matrix stored by rows.
template <class T>
struct ResidualProblem {
  Index order;
  Offset entries;
  const Offset* starts;
  const Index* cols;
  const T* values;
  const T* x;
  const T* b;
  T* r;
};

/// Maxima over the rows. A NaN counts as infinity.
struct ResidualNorms {
  double componentwise = 0;  ///< Of `row_error`.
  double residual = 0;
  double matrix = 0;  ///< Of the sums of the rows' moduli.
  double x = 0;
  double b = 0;
  Index worst_row = 0;  ///< Where `componentwise` is reached. Only the CPU finds it.
};

/// The moduli that make up the backward error of one row.
struct RowSums {
  double residual;
  double products;  ///< The row of |A||x|.
  double matrix;    ///< The sum of the row of |A|.
  double b;
};

/// |r| / (|A||x| + |b|). Where b is zero and |A||x| is as small as rounding errors in x could make it, that quotient
/// says nothing, and the denominator is relaxed as Arioli, Demmel and Duff propose.
template <class T>
SLUICE_ANYWHERE double row_error(const RowSums& row, double x_norm, Index order) {
  constexpr double epsilon = sizeof(Real<T>) == sizeof(float) ? 0x1p-23 : 0x1p-52;
  const double negligible = fmin(1000 * epsilon * order, 1e-3);
  double scale = row.products + row.b;
  if (!(scale + row.residual < HUGE_VAL)) return HUGE_VAL;
  const double relaxation = row.matrix * x_norm;
  if (row.b == 0 && relaxation < HUGE_VAL && row.products <= negligible * relaxation) scale += relaxation;
  return row.residual == 0 ? 0 : row.residual / scale;
}

/// The modulus, with the slow hypot only where squaring would leave the range.
template <class T>
SLUICE_ANYWHERE double modulus(T x) {
  if constexpr (is_complex<T>) {
    const double re = x.real();
    const double im = x.imag();
    const double square = re * re + im * im;
    return square > 1e-290 && square < 1e290 ? sqrt(square) : hypot(re, im);
  } else {
    return fabs(static_cast<double>(x));
  }
}

/// A sum that keeps its own rounding errors (Knuth's two-sum), so that a row's length does not spoil its residual.
template <class T>
struct CompensatedSum {
  T sum{};
  T error{};

  SLUICE_ANYWHERE void add(T term) {
    const T next = sum + term;
    const T taken = next - sum;
    error = error + ((sum - (next - taken)) + (term - taken));
    sum = next;
  }
  SLUICE_ANYWHERE T value() const { return sum + error; }
};

namespace cpu {

/// The largest modulus among `count` numbers.
template <class T>
double largest_modulus(const T* x, Offset count);

/// Computes the rows from `begin` to `end` of the residual, and their norms. `x_norm` is that of the whole of x.
template <class T>
ResidualNorms residual_rows(const ResidualProblem<T>& problem, Index begin, Index end, double x_norm);

}  // namespace cpu
}  // namespace sluice::kernels
