// The slack of an entry is its bounds less its level, and an entry without slack is tight. Only tight entries are
// matched, but for those of `match_in_pairs`. A search from free rows finds the path of least slack to a free column,
// then moves the bounds so that this path is tight.
#pragma once

#include <optional>
#include <utility>

#include "ordering/assignment/assignment.hpp"

namespace sluice::assignment {

/// The distance of a column that a search has not reached.
inline constexpr Offset far = std::numeric_limits<Offset>::max();

/// An assignment on its way.
struct State : Assignment {
  const SparseRows* pattern;
  std::span<const Level> levels;
  Array<Index> col_of_row;

  /// `far` for an entry that is zero or `none`.
  Offset slack(Index row, Offset k) const {
    return k == none || levels[k] == level_of_zero ? far : bounds.rows[row] + bounds.cols[pattern->cols[k]] - levels[k];
  }

  bool is_tight(Index row, Offset k) const {
    return levels[k] != level_of_zero && bounds.rows[row] + bounds.cols[pattern->cols[k]] == levels[k];
  }

  Index free_tight_column(Index row) const {
    for (Offset k = pattern->starts[row]; k < pattern->starts[row + 1]; ++k) {
      if (row_of_col[pattern->cols[k]] == none && is_tight(row, k)) return pattern->cols[k];
    }
    return none;
  }

  /// Returns the column that the row had before.
  Index match(Index row, Index col) {
    row_of_col[col] = row;
    return std::exchange(col_of_row[row], col);
  }

  /// For a column that a search has found `gain` short of its radius. Its matched entry stays tight.
  void raise_column(Index col, Offset gain) {
    bounds.cols[col] += gain;
    if (row_of_col[col] != none) bounds.rows[row_of_col[col]] -= gain;
  }

  void drop_matched_rows() {
    std::erase_if(free_rows, [&](Index row) { return col_of_row[row] != none; });
  }
};

void list_free_rows(runtime::Runtime& rt, State& state);

/// The least bounds that the rows can have beside those of the columns.
Bounds with_row_bounds(runtime::Runtime& rt, SparseView<Level> matrix, Array<Offset> cols);

/// Keeps the diagonal where it has little slack, and pairs the other rows with a neighbour. Nothing, unless that
/// matches nearly all.
std::optional<State> match_in_pairs(runtime::Runtime& rt, SparseView<Level> matrix);

/// Matches the free rows that a short search from each alone can match.
void search_singly(runtime::Runtime& rt, State& state);

/// Opens tight paths from the free rows to three quarters of the free columns. Returns false if no free column can be
/// reached.
bool search_jointly(runtime::Runtime& rt, State& state);

/// Matches free rows along tight paths, and looks at each entry at most twice. It may read the rows `backwards`.
void follow_tight_paths(State& state, bool backwards);

}  // namespace sluice::assignment
