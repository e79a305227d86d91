#include "ordering/assignment/assignment.hpp"

#include "core/scans.hpp"
#include "core/symmetry.hpp"
#include "core/transpose.hpp"
#include "ordering/assignment/state.hpp"

namespace sluice {
namespace assignment {
namespace {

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
  const bool symmetric = is_symmetric(rt, *state.pattern, state.levels);
  const Transposed columns = symmetric ? Transposed{} : transpose(rt, *state.pattern);
  const Array<Level> column_levels =
      tabulate<Level>(rt, std::ssize(columns.sources), [&](Offset k) { return state.levels[columns.sources[k]]; });
  const SparseRows* other_pattern = symmetric ? state.pattern : &columns.pattern;
  std::span<const Level> other_levels = symmetric ? state.levels : std::span(column_levels);
  const auto change_sides = [&] {
    std::swap(state.pattern, other_pattern);
    std::swap(state.levels, other_levels);
    std::swap(state.bounds.rows, state.bounds.cols);
    std::swap(state.row_of_col, state.col_of_row);
    list_free_rows(rt, state);
  };
  change_sides();
  int phase = 1;
  for (; run_phase(rt, state, phase); ++phase) change_sides();
  if (phase % 2 == 1) change_sides();
}

}  // namespace

void list_free_rows(runtime::Runtime& rt, State& state) {
  state.free_rows = indices_where(rt, state.pattern->order(), [&](Index i) { return state.col_of_row[i] == none; });
}

Bounds with_row_bounds(runtime::Runtime& rt, SparseView<Level> matrix, Array<Offset> cols) {
  const SparseRows& pattern = matrix.pattern;
  Bounds bounds{Array<Offset>(pattern.order()), std::move(cols)};
  for_each_row(rt, pattern.starts, [&](Index i) {
    Offset bound = 2 * level_of_zero;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] != level_of_zero) bound = std::max(bound, matrix.values[k] - bounds.cols[pattern.cols[k]]);
    }
    bounds.rows[i] = bound;
  });
  return bounds;
}

}  // namespace assignment

Bounds greedy_bounds(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  Array<Offset> cols = tabulate<Offset>(rt, pattern.order(), [](Offset) { return level_of_zero; });
  for_each_index_raising(rt, pattern.entries(), pattern.entries(),
                         [&](Offset k, auto raise) { raise(cols[pattern.cols[k]], Offset{matrix.values[k]}); });
  return assignment::with_row_bounds(rt, matrix, std::move(cols));
}

Assignment best_assignment(runtime::Runtime& rt, SparseView<Level> matrix, bool prefer_pairs) {
  std::optional<assignment::State> paired = prefer_pairs ? assignment::match_in_pairs(rt, matrix) : std::nullopt;
  assignment::State state = paired ? std::move(*paired) : assignment::match_greedily(rt, matrix);
  if (!state.free_rows.empty()) assignment::search_singly(rt, state);
  assignment::run_phases(rt, state);
  return {std::move(state.row_of_col), std::move(state.free_rows), std::move(state.bounds)};
}

}  // namespace sluice
