// A search from a constraint of a saddle point ends at the nearest free column, which is seldom its own. So the last
// rows find theirs only across the whole mesh. Pairs of mirror images take a row and its own column at once.
#include "core/loops.hpp"
#include "ordering/assignment/state.hpp"

namespace sluice::assignment {
namespace {

constexpr Offset diagonal_slack = levels_a_bit;
constexpr Offset pair_slack = 2 * levels_a_bit;
/// For the few rows that find no better partner. The factorization may have to pivot for them, which is cheaper than
/// their searches.
constexpr Offset last_slack = 10 * levels_a_bit;

/// Bounds that share each diagonal entry between its row and its column. Where an entry exceeds that, the one with the
/// smaller diagonal gives way. So in a saddle point only the constraints are left to match, whatever their scale.
/// Nothing if a column has no entry in a row that has a diagonal.
std::optional<Bounds> bounds_around_diagonal(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  Array<Level> diagonal(pattern.order());
  for_each_row(rt, pattern.starts, [&](Index i) {
    const Offset k = pattern.find(i, i);
    diagonal[i] = k == none ? level_of_zero : matrix.values[k];
  });
  Array<Offset> cols = tabulate<Offset>(rt, pattern.order(), [&](Index j) { return diagonal[j] - diagonal[j] / 2; });
  for_each_row(rt, pattern.starts, [&](Index i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1] && diagonal[i] != level_of_zero; ++k) {
      const Index j = pattern.cols[k];
      raise_to<Offset>(cols[j], diagonal[j] <= diagonal[i] ? matrix.values[k] - diagonal[i] / 2 : level_of_zero);
    }
  });
  if (first_where(rt, pattern.order(), [&](Index j) { return cols[j] == level_of_zero / 2; }) != none)
    return std::nullopt;
  return with_row_bounds(rt, matrix, std::move(cols));
}

/// The neighbours with which a row could pair, the best first. It may be among them itself.
std::vector<std::pair<Offset, Index>> partners_of(const State& state, Index row, Offset most_slack) {
  const SparseRows& pattern = *state.pattern;
  std::vector<std::pair<Offset, Index>> partners;
  for (Offset k = pattern.starts[row]; k < pattern.starts[row + 1]; ++k) {
    const Index other = pattern.cols[k];
    const Offset slack = state.slack(row, k);
    if (slack > most_slack) continue;
    const Offset mirrored = state.slack(other, pattern.find(other, row));
    if (mirrored <= most_slack) partners.emplace_back(slack + mirrored, other);
  }
  std::ranges::sort(partners);
  return partners;
}

/// The rows with the least choice go first.
void pair_free_rows(runtime::Runtime& rt, State& state, Offset most_slack) {
  const Array<Index>& rows = state.free_rows;
  std::vector<std::vector<std::pair<Offset, Index>>> partners(rows.size());
  runtime::parallel_chunks(rt, count(rows), 256, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) partners[k] = partners_of(state, rows[k], most_slack);
  });
  Array<Index> turns = tabulate<Index>(rt, count(rows), std::identity());
  std::ranges::stable_sort(turns, {}, [&](Index k) { return std::min(count(partners[k]), 4); });
  const auto is_single = [&](Index i) { return state.col_of_row[i] == none || state.col_of_row[i] == i; };
  for (const Index k : turns) {
    const auto partner = std::ranges::find_if(partners[k], is_single, &std::pair<Offset, Index>::second);
    if (!is_single(rows[k]) || partner == partners[k].end()) continue;
    state.match(rows[k], partner->second);
    state.match(partner->second, rows[k]);
  }
  state.drop_matched_rows();
}

}  // namespace

std::optional<State> match_in_pairs(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  const Index order = pattern.order();
  std::optional<Bounds> bounds = bounds_around_diagonal(rt, matrix);
  if (!bounds) return std::nullopt;
  State state{{Array<Index>(order), {}, std::move(*bounds)}, &pattern, matrix.values, Array<Index>(order)};
  for_each_row(rt, pattern.starts, [&](Index i) {
    state.row_of_col[i] = state.col_of_row[i] = state.slack(i, pattern.find(i, i)) <= diagonal_slack ? i : none;
  });
  list_free_rows(rt, state);
  if (count(state.free_rows) > order / 5) return std::nullopt;
  pair_free_rows(rt, state, pair_slack);
  if (count(state.free_rows) > order / 400) return std::nullopt;
  pair_free_rows(rt, state, last_slack);
  return state;
}

}  // namespace sluice::assignment
