#pragma once

#include "core/sparse.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// A matrix by columns.
struct Transposed {
  SparseRows pattern;     ///< Its row j lists the rows of column j, ascending.
  Array<Offset> sources;  ///< Where each entry stands in the original.
};

/// The rows need not be sorted. Duplicates keep their order.
Transposed transpose(runtime::Runtime& rt, const SparseRows& rows);

/// Groups triplets by `keys`, each below `order`: row i of the result lists the `others` with key i, in their order.
Transposed group_by_key(runtime::Runtime& rt, Index order, const Array<Index>& keys, const Array<Index>& others);

}  // namespace sluice
