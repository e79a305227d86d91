#pragma once

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

/// What the pivot search did to a panel of `width` columns, laid out in `size(width)` numbers.
/// `I` is `Index` or `const Index`. See `cpu::factor_panel` for the meaning of the swaps and the order.
template <class I>
struct PivotRecord {
  I* data = nullptr;
  Index width = 0;

  SLUICE_ANYWHERE static Offset size(Index width) { return 2 + 2 * Offset{width}; }

  SLUICE_ANYWHERE I& eliminated() const { return data[0]; }
  /// While a GPU is at work on the panel: what `eliminated` was before the current window of columns.
  SLUICE_ANYWHERE I& eliminated_before() const { return data[1]; }
  SLUICE_ANYWHERE I* row_swaps() const { return data + 2; }
  SLUICE_ANYWHERE I* column_order() const { return data + 2 + width; }
};

}  // namespace sluice::kernels
