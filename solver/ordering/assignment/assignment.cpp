#include "ordering/assignment/assignment.hpp"

#include "core/scans.hpp"
#include "core/transpose.hpp"
#include "ordering/assignment/state.hpp"

namespace sluice {
namespace assignment {
namespace {

void list_free_rows(runtime::Runtime& rt, State& state) {
  state.free_rows = indices_where(rt, state.pattern->order(), [&](Index i) { return state.col_of_row[i] == none; });
}

/// Matches the tight part of the diagonal, and then the rows that have a tight entry in a free column.
State match_greedily(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  State state{{Array<Index>(pattern.order()), {}, greedy_bounds(rt, matrix)},
              &pattern,
              matrix.values,
              Array<Index>(pattern.order())};
  for_each_row(rt, pattern.starts, [&](Index i) {
    const Offset k = pattern.find(i, i);
    state.row_of_col[i] = state.col_of_row[i] = k != none && state.is_tight(i, k) ? i : none;
  });
  list_free_rows(rt, state);
  for (const Index row : state.free_rows) {
    if (const Index col = state.free_tight_column(row); col != none) state.match(row, col);
  }
  state.drop_matched_rows();
  return state;
}

/// Matches some of the free rows. Returns whether there may be more to match. The phases of each side read the rows in
/// alternate directions, so that they do not all take the same wrong turns.
bool run_phase(runtime::Runtime& rt, State& state, int phase) {
  if (state.free_rows.empty() || !search_jointly(rt, state)) return false;
  follow_tight_paths(state, phase / 2 % 2 == 1);
  return !state.free_rows.empty();
}

/// A phase gives many free columns a tight path to one free row, and leaves most rows without any. So rows and columns
/// change roles after each, which takes a third as many phases on hard matrices.
void run_phases(runtime::Runtime& rt, State& state) {
  if (!run_phase(rt, state, 0)) return;
  const Transposed columns = transpose(rt, *state.pattern);
  const Array<Level> column_levels =
      tabulate<Level>(rt, state.pattern->entries(), [&](Offset k) { return state.levels[columns.sources[k]]; });
  const SparseRows* other_pattern = &columns.pattern;
  std::span<const Level> other_levels = column_levels;
  const auto change_sides = [&] {
    std::swap(state.pattern, other_pattern);
    std::swap(state.levels, other_levels);
    std::swap(state.bounds.rows, state.bounds.cols);
    std::swap(state.row_of_col, state.col_of_row);
    list_free_rows(rt, state);
  };
  change_sides();
  for (int phase = 1; run_phase(rt, state, phase); ++phase) change_sides();
  if (state.pattern == &columns.pattern) change_sides();
}

}  // namespace
}  // namespace assignment

Bounds greedy_bounds(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  Bounds bounds{Array<Offset>(pattern.order()),
                tabulate<Offset>(rt, pattern.order(), [](Offset) { return level_of_zero; })};
  for_each_index(rt, pattern.entries(),
                 [&](Offset k) { raise_to<Offset>(bounds.cols[pattern.cols[k]], matrix.values[k]); });
  for_each_row(rt, pattern.starts, [&](Index i) {
    Offset bound = 2 * level_of_zero;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] != level_of_zero) bound = std::max(bound, matrix.values[k] - bounds.cols[pattern.cols[k]]);
    }
    bounds.rows[i] = bound;
  });
  return bounds;
}

Assignment best_assignment(runtime::Runtime& rt, SparseView<Level> matrix) {
  assignment::State state = assignment::match_greedily(rt, matrix);
  if (!state.free_rows.empty()) assignment::search_singly(rt, state);
  assignment::run_phases(rt, state);
  return {std::move(state.row_of_col), std::move(state.free_rows), std::move(state.bounds)};
}

}  // namespace sluice
