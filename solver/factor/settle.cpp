#include "factor/settle.hpp"

#include <fmt/core.h>

#include "sluice/runtime/parallel.hpp"

namespace sluice {
namespace {

using Side = std::vector<Index> Pivoting::*;

/// The original rows, or columns, in the order in which they were eliminated. One that never was comes last.
Array<Index> settle_order(const AssemblyTree& tree, const PivotLog& log, const Array<Index>& planned, Side side) {
  Array<Index> order;
  order.reserve(planned.size());
  std::vector<Index> delayed;  // a stack, on which a front finds its children's on top
  std::vector<Index> summed;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Front& front = tree.fronts[f];
    const Index received = log.growth_of(f).delayed;
    summed.assign(planned.begin() + front.first_pivot, planned.begin() + front.first_pivot + front.pivots);
    summed.insert(summed.end(), delayed.end() - received, delayed.end());
    delayed.resize(delayed.size() - received);

    const Pivoting* pivoting = log.of(f);
    const Index eliminated = count(summed) - log.delayed_by(f);
    for (Index i = 0; i < count(summed); ++i) {
      const Index original = summed[pivoting != nullptr ? (pivoting->*side)[i] : i];
      i < eliminated ? order.push_back(original) : delayed.push_back(original);
    }
  }
  append(order, delayed);
  return order;
}

/// Leads from where a row or column of a front was assembled to where it ended.
class Shuffle {
 public:
  Shuffle(const Pivoting* pivoting, Side side) {
    if (pivoting == nullptr) return;
    const std::vector<Index>& origins = pivoting->*side;
    positions_.resize(origins.size());
    for (Index i = 0; i < count(origins); ++i) positions_[origins[i]] = i;
  }
  Index operator()(Index position) const { return position < count(positions_) ? positions_[position] : position; }

 private:
  std::vector<Index> positions_;
};

/// Fills in the entries of front f and the maps of its children.
void settle_front(const AssemblyTree& tree, const PivotLog& log, Index f, std::vector<Index>& map,
                  AssemblyTree& settled) {
  const kernels::Growth growth = log.growth_of(f);
  const Shuffle rows(log.of(f), &Pivoting::rows);
  const Shuffle cols(log.of(f), &Pivoting::cols);

  Entry* next = settled.entries.data() + tree.fronts[f].first_entry;
  for (const Entry& entry : tree.entries_of(f)) {
    *next++ = {entry.source, entry.exponent, rows(growth(entry.row)), cols(growth(entry.col))};
  }
  Index first_delayed = 0;
  for (const Index child : tree.children_of(f)) {
    const auto settle_map = [&](std::span<const Index> planned, const Shuffle& shuffle, Array<Index>& maps) {
      map.clear();
      log.append_map(child, planned, growth, first_delayed, map);
      std::transform(map.begin(), map.end(), maps.begin() + settled.fronts[child].first_map, std::cref(shuffle));
    };
    settle_map(tree.row_map(child), rows, settled.row_maps);
    settle_map(tree.col_map(child), cols, settled.col_maps);
    first_delayed += log.delayed_by(child);
  }
}

}  // namespace

Error no_pivot_in(Index column, int index_base) {
  return {Failure::singular,
          fmt::format("the matrix is singular: elimination leaves no pivot in column {}", column + Offset{index_base})};
}

AssemblyTree settle(runtime::Runtime& rt, const AssemblyTree& tree, const PivotLog& log) {
  AssemblyTree settled;
  settled.row_order = settle_order(tree, log, tree.row_order, &Pivoting::rows);
  settled.col_order = settle_order(tree, log, tree.col_order, &Pivoting::cols);
  settled.child_starts = tree.child_starts;
  settled.children = tree.children;
  settled.fronts = tree.fronts;

  Index pivots = 0;
  Offset maps = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    Front& front = settled.fronts[f];
    front.pivots += log.growth_of(f).delayed - log.delayed_by(f);
    front.border += log.delayed_by(f);
    front.first_pivot = std::exchange(pivots, pivots + front.pivots);
    front.first_map = std::exchange(maps, maps + front.border);
  }

  settled.row_maps.resize(maps);
  settled.col_maps.resize(maps);
  settled.entries.resize(tree.entries.size());
  runtime::parallel_chunks(rt, count(tree.fronts), 1024, [&](Index begin, Index end) {
    std::vector<Index> map;
    for (Index f = begin; f < end; ++f) settle_front(tree, log, f, map, settled);
  });
  return settled;
}

}  // namespace sluice
