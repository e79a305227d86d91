#include "factor/pivot_log.hpp"

#include <algorithm>
#include <cassert>

namespace sluice {

Shuffle::Shuffle(std::span<const Index> origins) : ends_(origins.size(), none) {
  for (Index i = 0; i < count(origins); ++i) ends_[origins[i]] = i;
  assert(std::ranges::count(ends_, none) == 0 && "pivoting is a permutation");
}

void PivotLog::note(Index f, Pivoting pivoting) {
  assert(!fronts_[f] && "a front is factored once");
  noted_ = true;
  fronts_[f] = std::make_unique<Pivoting>(std::move(pivoting));
}

kernels::Growth PivotLog::growth_of(Index f) const {
  kernels::Growth growth{tree_.fronts[f].pivots, 0};
  if (empty()) return growth;
  for (const Index child : tree_.children_of(f)) growth.delayed += delayed_by(child);
  return growth;
}

void PivotLog::list_maps(Index f, std::vector<Index>& maps) const {
  const kernels::Growth growth = growth_of(f);
  maps.clear();
  for (Index first_delayed = growth.own; const Index child : tree_.children_of(f)) {
    for (const std::span<const Index> planned : {tree_.row_map(child), tree_.col_map(child)}) {
      for (Index i = 0; i < delayed_by(child); ++i) maps.push_back(first_delayed + i);
      for (const Index position : planned) maps.push_back(growth(position));
    }
    first_delayed += delayed_by(child);
  }
}

}  // namespace sluice
