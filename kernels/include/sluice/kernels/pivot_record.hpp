#pragma once

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

/// What the pivot search did to a panel of `width` columns, laid out in `size(width)` numbers. `I` is `Index` or
/// `const Index`. See `cpu::factor_panel` and `cpu::factor_symmetric_panel` for the meaning of the arrays.
template <class I>
struct PivotRecord {
  I* data;
  Index width;

  SLUICE_ANYWHERE static Offset size(Index width) { return 3 + 3 * Offset{width}; }

  SLUICE_ANYWHERE I& eliminated() const { return data[0]; }
  /// While a GPU is at work on the panel: what `eliminated` was before the current window of columns, and whether the
  /// planned pivots of that window have failed.
  SLUICE_ANYWHERE I& eliminated_before() const { return data[1]; }
  SLUICE_ANYWHERE I& window_failed() const { return data[2]; }

  SLUICE_ANYWHERE I* column_order() const { return data + 3; }
  SLUICE_ANYWHERE I* row_swaps() const { return column_order() + width; }  ///< Only for LU.
  SLUICE_ANYWHERE I* pairs() const { return row_swaps() + width; }         ///< Only for L D L'.
};

}  // namespace sluice::kernels
