#include "factor/settle.hpp"

#include <unordered_map>

#include "sluice/runtime/parallel.hpp"

namespace sluice {
namespace {

using RowsOrCols = std::vector<Index> Pivoting::*;

/// The matrix's rows, or columns, in the order in which they were eliminated.
Array<Index> settle_order(const AssemblyTree& tree, const PivotLog& log, const Array<Index>& planned,
                          RowsOrCols which) {
  Array<Index> order;
  order.reserve(planned.size());
  std::unordered_map<Index, std::vector<Index>> delayed_by;
  std::vector<Index> left_over;
  std::vector<Index> summed;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Front& front = tree.fronts[f];
    summed.assign(planned.begin() + front.first_pivot, planned.begin() + front.first_pivot + front.pivots);
    for (const Index child : tree.children_of(f)) {
      if (log.delayed_by(child) > 0) append(summed, delayed_by.extract(child).mapped());
    }
    const Pivoting* pivoting = log.of(f);
    if (pivoting == nullptr) {
      append(order, summed);
      continue;
    }
    summed.resize(pivoting->rows.size(), none);  // a stand-in for another rank's front delays rows that are not ours
    for (Index i = 0; i < pivoting->eliminated; ++i) order.push_back(summed[(pivoting->*which)[i]]);
    for (Index i = pivoting->eliminated; i < count(summed); ++i) {
      (front.parent == none ? left_over : delayed_by[f]).push_back(summed[(pivoting->*which)[i]]);
    }
  }
  append(order, left_over);
  return order;
}

/// Fills in the entries of front f and the maps of its children. `maps` is scratch.
void settle_front(const AssemblyTree& tree, const PivotLog& log, Index f, std::vector<Index>& maps,
                  AssemblyTree& settled) {
  const kernels::Growth growth = log.growth_of(f);
  const Pivoting unmoved;
  const Pivoting& pivoting = log.of(f) != nullptr ? *log.of(f) : unmoved;
  const Shuffle rows(pivoting.rows);
  const Shuffle cols(pivoting.cols);

  Entry* next = settled.entries.data() + tree.fronts[f].first_entry;
  for (const Entry& entry : tree.entries_of(f)) {
    const Entry moved{entry.source, entry.mirrored, entry.exponent, rows(growth(entry.row)), cols(growth(entry.col))};
    *next++ =
        tree.is_symmetric() && moved.row < moved.col ? moved.flipped(tree.symmetry == Symmetry::hermitian) : moved;
  }
  log.list_maps(f, maps);
  for (const Index* position = maps.data(); const Index c : tree.children_of(f)) {
    const Front& child = settled.fronts[c];
    for (Index i = 0; i < child.border; ++i) settled.row_maps[child.first_map + i] = rows(*position++);
    for (Index j = 0; j < child.border && !tree.is_symmetric(); ++j)
      settled.col_maps[child.first_map + j] = cols(position[j]);
    position += child.border;
  }
}

Array<std::uint8_t> settle_pairs(const AssemblyTree& tree, const PivotLog& log, const AssemblyTree& settled) {
  Array<std::uint8_t> pairs(settled.row_order.size(), 0);
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const PlannedPairs planned = tree.pairs_of(f);
    std::ranges::copy(log.of(f) != nullptr ? std::span(log.of(f)->pairs) : std::span(planned.flags, planned.end),
                      pairs.begin() + settled.fronts[f].first_pivot);
  }
  return std::ranges::count(pairs, 1) > 0 ? pairs : Array<std::uint8_t>();
}

bool is_map_into(std::span<const Index> map, Index order) {
  std::vector<Index> sorted(map.begin(), map.end());
  std::ranges::sort(sorted);
  return map.empty() || (sorted[0] >= 0 && sorted.back() < order && std::ranges::adjacent_find(sorted) == sorted.end());
}

}  // namespace

AssemblyTree settle(runtime::Runtime& rt, const AssemblyTree& tree, const PivotLog& log) {
  AssemblyTree settled;
  settled.row_order = settle_order(tree, log, tree.row_order, &Pivoting::rows);
  settled.col_order = settle_order(tree, log, tree.col_order, &Pivoting::cols);
  settled.child_starts = tree.child_starts;
  settled.children = tree.children;
  settled.fronts = tree.fronts;
  settled.symmetry = tree.symmetry;
  settled.open_fronts = tree.open_fronts;

  Index pivots = 0;
  Offset maps = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    Front& front = settled.fronts[f];
    front.pivots = log.of(f) != nullptr ? log.of(f)->eliminated : front.pivots + log.growth_of(f).delayed;
    front.border = log.contribution_order(f);
    front.first_pivot = std::exchange(pivots, pivots + front.pivots);
    front.first_map = std::exchange(maps, maps + front.border);
  }

  settled.row_maps.resize(maps);
  settled.col_maps.resize(tree.is_symmetric() ? 0 : maps);
  if (tree.is_symmetric()) settled.pairs = settle_pairs(tree, log, settled);
  settled.entries.resize(tree.entries.size());
  runtime::parallel_chunks(rt, count(tree.fronts), 1024, [&](Index begin, Index end) {
    std::vector<Index> scratch;
    for (Index f = begin; f < end; ++f) settle_front(tree, log, f, scratch, settled);
  });
  return settled;
}

bool is_consistent(const AssemblyTree& tree) {
  Index pivots = 0;
  Offset maps = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Front& front = tree.fronts[f];
    if (front.first_pivot != std::exchange(pivots, pivots + front.pivots)) return false;
    if (front.first_map != std::exchange(maps, maps + front.border)) return false;
    for (const Entry& entry : tree.entries_of(f)) {
      if (std::min(entry.row, entry.col) < 0 || std::max(entry.row, entry.col) >= front.order()) return false;
      if (tree.is_symmetric() && entry.row < entry.col) return false;
    }
    if (tree.pairs_of(f).opens(front.pivots - 1)) return false;
    for (const Index c : tree.children_of(f)) {
      if (c >= f || tree.fronts[c].parent != f) return false;
      if (!is_map_into(tree.row_map(c), front.order()) || !is_map_into(tree.col_map(c), front.order())) return false;
    }
  }
  return true;
}

}  // namespace sluice
