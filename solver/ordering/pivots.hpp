#pragma once

#include <array>
#include <functional>

#include "core/sparse.hpp"
#include "ordering/level.hpp"
#include "ordering/matching.hpp"

namespace sluice {

/// The sizes of a matrix's entries after scaling, whatever its scalar type.
struct ScaledLevels {
  const SparseRows& pattern;
  const Scaling& scaling;
  std::function<Level(Offset)> unscaled;

  static constexpr int absent = -1'000'000;

  /// Of entry k, which stands in this row.
  int of_entry(Index row, Offset k) const {
    const Level level = k == none ? level_of_zero : unscaled(k);
    return level == level_of_zero ? absent : level + levels_a_bit * (scaling.rows[row] + scaling.cols[pattern.cols[k]]);
  }
  int at(Index row, Index col) const { return of_entry(row, pattern.find(row, col)); }
};

/// Keeps references to its arguments' arrays.
template <class T>
ScaledLevels scaled_levels(SparseView<T> matrix, const Scaling& scaling) {
  return {matrix.pattern, scaling, [values = matrix.values](Offset k) { return level_of(values[k]); }};
}

/// The row that each column should pivot on, and what the ordering must respect for these pivots to be large. A pivot
/// is named by its column. A weak pivot is small or zero until a strong neighbour has been eliminated.
struct Pivots {
  Array<Index> row_of_col;  ///< Empty for the diagonal.
  /// Empty, or for each pivot the one that it must follow, which is itself for most.
  Array<Index> leaders;
  /// Empty, or for each strong pivot its at most two weak neighbours, with `none` for a missing one.
  Array<std::array<Index, 2>> network;
};

/// Whether an entry of the diagonal is missing, or small after scaling.
bool has_weak_diagonal(runtime::Runtime& rt, const ScaledLevels& matrix);

/// Takes the matching as it is, unless the pattern is nearly symmetric: then it is kept so. For a `symmetric` matrix
/// it always is, and the only rows that leave the diagonal are those of pairs.
Pivots choose_pivots(runtime::Runtime& rt, const ScaledLevels& matrix, const SparseRows& columns,
                     const Array<Index>& matched_rows, bool symmetric);

/// Moves each pivot that stands before its leader in `order` to just after it.
void postpone_followers(const Array<Index>& leaders, Array<Index>& order);

/// Moves each weak pivot of a network that stands too early in `order` to just after a strong one that can serve it.
void postpone_weak_pivots(const Pivots& pivots, Array<Index>& order);

}  // namespace sluice
