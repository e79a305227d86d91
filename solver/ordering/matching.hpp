#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// One large entry in each row and column, and a scaling under which those are near 1 and no entry is much larger.
struct Matching {
  Array<Index> row_of_col;  ///< Empty when the diagonal was kept.
  Scaling scaling;
};

/// Keeps a strong diagonal, and otherwise finds the matching with the largest product. In a symmetric pattern with long
/// rows, a diagonal entry counts four times in that, and a saddle point may get a product that is only nearly the
/// largest. With `force`, it is the largest. A stored zero is no entry. Throws `Failure::singular` if the matrix is
/// structurally singular.
template <class T>
Matching match_and_scale(runtime::Runtime& rt, SparseView<T> matrix, bool force, int index_base);

/// Scales each long row down until its moduli add up to about 1. Such a row is eliminated late, and meanwhile gathers
/// the sum of its entries. Unless that stays small it takes the pivots of other rows, and makes those dense too.
template <class T>
void sink_long_rows(runtime::Runtime& rt, SparseView<T> matrix, Scaling& scaling);

/// Divides each row by about its size, and each column by its largest entry after that.
template <class T>
Scaling scaling_by_row_sizes(runtime::Runtime& rt, SparseView<T> matrix, std::span<const double> sizes);

/// Whether the scaling leaves the largest entry of each row and column within a factor of 256 of 1. That of
/// `match_and_scale` does so for the values that it was made for. `judged` limits the test to the first so many.
template <class T>
bool equilibrates(runtime::Runtime& rt, const Scaling& scaling, SparseView<T> matrix, Index judged);

}  // namespace sluice
