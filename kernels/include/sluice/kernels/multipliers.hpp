// The last step in making rows of L, away from their square of pivots. The CPU and a GPU share it.
#pragma once

#include "sluice/kernels/symmetric.hpp"

namespace sluice::kernels {

/// Returns whether the multipliers of pivot k in `rows` pass the rule. For L D L' the rows come as those of L D, and
/// are first divided by D. The first pivot of a pair does that for both.
template <class T>
SLUICE_KERNEL_INLINE bool finish_multipliers(const View<const T>& square, const PivotRule<Real<T>>& rule, Index k,
                                             const View<T>& rows) {
  const BlockDiagonal<T> d{square, rule.symmetry};
  T* const x = rows.column(k);
  bool passed = true;
  if (rule.symmetry == Symmetry::general) {
    const Real<T> limit = 1 / rule.threshold;
    passed = is_invertible(magnitude(square(k, k)));
    for (Index i = 0; i < rows.rows; ++i) passed &= magnitude(x[i]) <= limit;
  } else if (d.opens_pair(k)) {
    const PairInverse<T> inverse(square(k, k), d.coupling(k + 1, k), square(k + 1, k + 1), rule.symmetry);
    T* const y = rows.column(k + 1);
    for (Index i = 0; i < rows.rows; ++i) {
      inverse.scale_row(x[i], y[i]);
      passed &= magnitude(x[i]) <= rule.limit_for_pair() && magnitude(y[i]) <= rule.limit_for_pair();
    }
  } else if (!d.opens_pair(k - 1)) {
    const T inverse = quotient(one<T>(), square(k, k));
    const Real<T> limit = rule.limit_for(magnitude(square(k, k)));
    for (Index i = 0; i < rows.rows; ++i) {
      x[i] = times(x[i], inverse);
      passed &= magnitude(x[i]) <= limit;
    }
  }
  return passed;
}

}  // namespace sluice::kernels
