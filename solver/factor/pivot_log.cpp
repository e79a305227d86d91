#include "factor/pivot_log.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {

Pivoting::Pivoting(Index pivots) : rows(pivots) {
  std::iota(rows.begin(), rows.end(), 0);
  cols = rows;
}

Pivoting::Pivoting(kernels::PivotRecord<const Index> record) : Pivoting(record.width) {
  add_rows(record);
  cols.assign(record.column_order(), record.column_order() + record.width);
}

void Pivoting::add_rows(kernels::PivotRecord<const Index> record) {
  for (Index i = 0; i < record.eliminated(); ++i) {
    std::swap(rows[eliminated + i], rows[eliminated + record.row_swaps()[i]]);
  }
  eliminated += record.eliminated();
}

bool kept_diagonal(kernels::PivotRecord<const Index> record) {
  if (record.eliminated() < record.width) return false;
  for (Index i = 0; i < record.width; ++i) {
    if (record.row_swaps()[i] != i || record.column_order()[i] != i) return false;
  }
  return true;
}

void PivotLog::note(Index f, Pivoting pivoting) {
  noted_ = true;
  fronts_[f] = std::make_unique<Pivoting>(std::move(pivoting));
}

bool PivotLog::repeats(const PivotLog& other) const {
  const auto same = [](const auto& a, const auto& b) { return a && b ? *a == *b : a == b; };
  return &tree_ == &other.tree_ && std::ranges::equal(fronts_, other.fronts_, same);
}

Offset PivotLog::delayed_pivots() const {
  Offset delayed = 0;
  for (Index f = 0; f < count(fronts_) && !empty(); ++f) delayed += delayed_by(f);
  return delayed;
}

kernels::Growth PivotLog::growth_of(Index f) const {
  kernels::Growth growth{tree_.fronts[f].pivots, 0};
  if (empty()) return growth;
  for (const Index child : tree_.children_of(f)) growth.delayed += delayed_by(child);
  return growth;
}

void PivotLog::append_map(Index child, std::span<const Index> map, kernels::Growth parent, Index first_delayed,
                          std::vector<Index>& positions) const {
  for (Index i = 0; i < delayed_by(child); ++i) positions.push_back(parent.own + first_delayed + i);
  for (const Index position : map) positions.push_back(parent(position));
}

}  // namespace sluice
