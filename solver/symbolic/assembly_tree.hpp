#pragma once

#include <cmath>
#include <span>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/kernels/entry.hpp"
#include "sluice/kernels/symmetric.hpp"

namespace sluice {

using kernels::Entry;
using kernels::PlannedPairs;
using kernels::Symmetry;

/// A dense square matrix. Its first `pivots` rows and columns are eliminated, which leaves a contribution block of
/// order `border` for the parent.
struct Front {
  Index pivots;
  Index border;
  Index parent;       ///< `none` for a root, which has no border unless another tree goes on above it.
  Index first_pivot;  ///< The place of its first pivot in the order of elimination.
  Offset first_map;   ///< Where its `border` numbers start in the row map and in the column map.
  Offset first_entry;

  Index order() const { return pivots + border; }
};

/// The structure of a multifrontal factorization: all that is known of it without the values.
struct AssemblyTree {
  Array<Index> row_order;  ///< The original row of each pivot, in the order of elimination.
  Array<Index> col_order;  ///< The same for columns.

  Array<Front> fronts;        ///< In postorder, so that a subtree is a range that ends with its root.
  Array<Index> child_starts;  ///< One more than there are fronts.
  Array<Index> children;      ///< Those of one front ascend.

  Array<Index> row_maps;  ///< For each row of each contribution block, the row of the parent that it is added to.
  Array<Index> col_maps;  ///< The same for columns. Empty when it would equal `row_maps`.
  Array<Entry> entries;   ///< The matrix's entries, front after front.

  /// Unless it is `general`, rows and columns have one order and one map, and all entries lie in lower triangles.
  Symmetry symmetry = Symmetry::general;
  Array<std::uint8_t> pairs;  ///< For each pivot, 1 if it is the first of a 2 x 2 pair. Empty if there is no pair.
  /// At most one front, the root, which is assembled but not factored. It then holds a Schur complement.
  Array<Index> open_fronts;

  bool is_open(Index f) const { return !open_fronts.empty() && open_fronts.front() == f; }
  bool is_symmetric() const { return symmetry != Symmetry::general; }
  PlannedPairs pairs_of(Index f) const {
    return pairs.empty() ? PlannedPairs{} : PlannedPairs{pairs.data() + fronts[f].first_pivot, 0, fronts[f].pivots};
  }
  std::span<const Index> children_of(Index f) const {
    return {children.data() + child_starts[f], children.data() + child_starts[f + 1]};
  }
  std::span<const Index> row_map(Index f) const { return map_in(row_maps, f); }
  std::span<const Index> col_map(Index f) const { return map_in(col_maps.empty() ? row_maps : col_maps, f); }
  std::span<const Entry> entries_of(Index f) const {
    const Offset end = f + 1 < count(fronts) ? fronts[f + 1].first_entry : static_cast<Offset>(entries.size());
    return {entries.data() + fronts[f].first_entry, entries.data() + end};
  }

 private:
  std::span<const Index> map_in(const Array<Index>& maps, Index f) const {
    return {maps.data() + fronts[f].first_map, static_cast<std::size_t>(fronts[f].border)};
  }
};

/// The entries of L and U that eliminating `pivots` rows and columns of a front leaves.
inline Offset factor_entries(Offset pivots, Offset border) { return pivots * (pivots + 2 * border); }

/// The operations that it takes, in the matrix's own arithmetic.
inline double factor_flops(double pivots, double border) {
  return 2 * pivots * (pivots * pivots / 3 + border * (pivots + border));
}

/// The least that delayed rows and columns add: they widen the border, and a root has to eliminate them too. It is a
/// whole number.
inline double flops_added_by_delays(double pivots, double border, double delayed) {
  return 2 * pivots * delayed * (pivots + 2 * border + delayed) +
         (border > 0 ? 0 : std::floor(factor_flops(delayed, 0)));
}

}  // namespace sluice
