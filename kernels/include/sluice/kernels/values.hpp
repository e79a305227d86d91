// The values of a sparse matrix: how they follow from the caller's, and what a GPU finds out about them.
#pragma once

#include <limits>

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

template <class T>
SLUICE_ANYWHERE bool is_finite(T x) {
  if constexpr (is_complex<T>) {
    return is_finite(x.real()) && is_finite(x.imag());
  } else {
    return x * 0 == 0;
  }
}

/// Makes each value the sum of some of those given.
struct Sources {
  /// Where the terms stand among the given values. ~p stands for the conjugate of the one at p. Null: in their order.
  const Offset* places = nullptr;
  const Offset* starts = nullptr;  ///< Where each value's terms start in `places`. Null: each has one.

  template <class T>
  SLUICE_ANYWHERE T value(const T* given, Offset k) const {
    if (places == nullptr) return given[k];
    if (starts == nullptr) return term(given, k);
    T total = term(given, starts[k]);
    for (Offset s = starts[k] + 1; s < starts[k + 1]; ++s) total += term(given, s);
    return total;
  }

 private:
  template <class T>
  SLUICE_ANYWHERE T term(const T* given, Offset s) const {
    return places[s] < 0 ? conjugate(given[~places[s]]) : given[places[s]];
  }
};

/// A square matrix by rows, in each of which the columns ascend.
template <class T>
struct MatrixRows {
  Index order;
  const Offset* starts;
  const Index* cols;
  const T* values;
};

/// By how many rounding errors an entry may differ from its mirror image; see `SymmetryTest`.
template <class T>
inline constexpr double symmetry_tolerance = 64 * std::numeric_limits<Real<T>>::epsilon();

/// Maxima over the real parts of a diagonal.
struct DiagonalFindings {
  double misfit_from_end = 0;  ///< Of order - i, over the i whose entry is zero or has another sign than the first.
  double inverse = 0;          ///< Of one over the magnitude, after a symmetric scaling.
  double negative = 0;         ///< 1 if the first entry is.
};

}  // namespace sluice::kernels
