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
  /// The iterate before x, if there is one. A GPU then leaves zeros in the rows of r that hold only rounding errors.
  const T* last_x = nullptr;
  Index columns = 1;  ///< Of each of the four vectors, packed.

  SLUICE_ANYWHERE ResidualProblem column(Index j) const {
    const Offset first = Offset{j} * order;
    return {order, entries, starts, cols, values, x + first, b + first, r + first, last_x ? last_x + first : nullptr};
  }
};

/// Maxima over the rows. In the first five a NaN counts as infinity.
struct ResidualNorms {
  double componentwise = 0;  ///< Of `row_error`.
  double residual = 0;
  double matrix = 0;  ///< Of the sums of the rows' moduli.
  double x = 0;
  double b = 0;
  /// Of r, b and |A||x|, with each row divided by the sum of its moduli in A. They have the units of x, and the
  /// divisors do not grow with x, as those of a backward error do.
  double residual_by_row = 0;
  double b_by_row = 0;
  double products_by_row = 0;
  double step = 0;      ///< Of x - last_x.
  Index worst_row = 0;  ///< Where `componentwise` is reached. Only the CPU finds it.
};

/// The moduli that make up the backward error of one row.
struct RowSums {
  double residual;
  double products;  ///< The row of |A||x|.
  double matrix;    ///< The sum of the row of |A|.
  double b;
  Offset entries;
};

/// The denominator of a row's backward error: |A||x| + |b|, and an allowance for underflow. Below the least normal
/// number the rounding errors stop shrinking, so each unknown and each product counts as at least that large.
template <class T>
SLUICE_ANYWHERE double row_size(const RowSums& row) {
  constexpr double least_normal = sizeof(Real<T>) == sizeof(float) ? 0x1p-126 : 0x1p-1022;
  return row.products + row.b + least_normal * (fmin(row.matrix, 0x1p1023) + static_cast<double>(row.entries + 1));
}

/// The componentwise backward error of a row, or infinity if anything in it is not finite.
template <class T>
SLUICE_ANYWHERE double row_error(const RowSums& row) {
  const double size = row_size<T>(row);
  return size + row.residual < HUGE_VAL ? row.residual / size : HUGE_VAL;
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

/// Computes the rows from `begin` to `end` of a single residual, and the norms over those rows.
template <class T>
ResidualNorms residual_rows(const ResidualProblem<T>& problem, Index begin, Index end);

}  // namespace cpu
}  // namespace sluice::kernels
