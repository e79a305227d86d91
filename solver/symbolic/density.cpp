#include "symbolic/density.hpp"

#include <algorithm>

namespace sluice {
namespace {

struct Run {
  Offset cell;
  double length;
};

void add_to_runs(std::vector<Run>& runs, Offset cell) {
  if (runs.empty() || runs.back().cell != cell) runs.push_back({cell, 0});
  ++runs.back().length;
}

/// The entries in each square, for at most as many cells as there are rows.
std::vector<double> count_entries(const AssemblyTree& tree, Offset cells) {
  const Offset order = count(tree.row_order);
  std::vector<double> entries(cells * cells);
  const auto add = [&](const std::vector<Run>& rows, const std::vector<Run>& cols) {
    for (const Run& row : rows) {
      for (const Run& col : cols) entries[row.cell * cells + col.cell] += row.length * col.length;
    }
  };
  Array<Index> borders(tree.row_maps.size());  // the place of each border row in the order of elimination
  for (Index f = count(tree.fronts) - 1; f >= 0; --f) {
    const Front& front = tree.fronts[f];
    std::vector<Run> pivots;
    std::vector<Run> border;
    for (Index i = 0; i < front.pivots; ++i) add_to_runs(pivots, (front.first_pivot + i) * cells / order);
    for (Index i = 0; i < front.border; ++i) {
      const Front& parent = tree.fronts[front.parent];
      const Index row = tree.row_map(f)[i];
      const Index place =
          row < parent.pivots ? parent.first_pivot + row : borders[parent.first_map + row - parent.pivots];
      borders[front.first_map + i] = place;
      add_to_runs(border, place * cells / order);
    }
    add(pivots, pivots);
    add(pivots, border);
    add(border, pivots);
  }
  return entries;
}

}  // namespace

std::vector<float> factor_density(const AssemblyTree& tree, int cells) {
  const Offset order = count(tree.row_order);
  const Offset used = std::min<Offset>(cells, order);
  const std::vector<double> entries = count_entries(tree, used);
  const auto first_row = [&](Offset cell) { return (cell * order + used - 1) / used; };
  const auto rows_in = [&](Offset cell) { return static_cast<double>(first_row(cell + 1) - first_row(cell)); };
  std::vector<float> density;
  for (Offset k = 0; k < square(cells); ++k) {
    const Offset i = k / cells * used / cells;
    const Offset j = k % cells * used / cells;
    density.push_back(static_cast<float>(entries[i * used + j] / (rows_in(i) * rows_in(j))));
  }
  return density;
}

}  // namespace sluice
