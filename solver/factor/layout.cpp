#include "factor/layout.hpp"

#include <algorithm>
#include <cassert>

namespace sluice {
namespace {

/// Gives the next `size` positions to the line whose turn it is.
void deal_block(Axis& axis, Index block, Index size, bool fully_summed) {
  const int line = block % count(axis.positions);
  for (Index k = 0; k < size; ++k) {
    axis.places.push_back({line, count(axis.positions[line])});
    axis.positions[line].push_back(count(axis.places) - 1);
  }
  if (fully_summed) axis.summed[line] += size;
}

/// Gives the fully summed position `origins[k]` the number k.
void renumber(Axis& axis, const std::vector<Index>& origins) {
  const Shuffle shuffle(origins);
  for (std::vector<Index>& line : axis.positions) std::ranges::transform(line, line.begin(), std::cref(shuffle));
}

}  // namespace

Layout::Layout(const Tiling& tiling, Index pivots, Index border, bool symmetric, PlannedPairs planned)
    : tiling_(tiling), symmetric_(symmetric), border_(border), rows_(grid().rows), cols_(grid().cols) {
  for (Index block = 0; order() < pivots + border; ++block) {
    const Index first = order();
    const bool summed = first < pivots;
    const Index left = (summed ? pivots : pivots + border) - first;
    Index size = std::min(left, even_width(summed ? pivots : border, tiling.panel_width));
    if (planned.opens(first + size - 1)) ++size;
    deal_block(rows_, block, size, summed);
    deal_block(cols_, block, size, summed);
    if (summed)
      panels_.push_back(
          {rows_.places[first].line, cols_.places[first].line, cols_.places[first].index, size, 0, 0, 0, first});
  }
}

/// Cuts `size` into as few pieces as `most` allows, of nearly one width. Kernels like round widths, but a grid needs
/// fine steps to share its work evenly.
Index Layout::even_width(Index size, Index most) const {
  const Index unit = most % 64 == 0 && grid().size() == 1 ? 64 : most % 16 == 0 ? 16 : 1;
  const Index pieces = (size - 1) / most + 1;
  return ((size + pieces - 1) / pieces + unit - 1) / unit * unit;
}

/// The columns of a symmetric tile are neighbours in the front, so on a grid it is a single block.
Index Layout::border_width(int line) const {
  if (symmetric_ && grid().size() > 1) return even_width(std::max(border_, 1), tiling_.panel_width);
  return even_width(std::max(count(cols_.positions[line]) - cols_.summed[line], 1), tiling_.border_width);
}

void Layout::note(Index s, kernels::PivotRecord<const Index> record) {
  Panel& panel = panels_[s];
  panel.first_row = rows_.done[panel.row];
  panel.first_pivot = eliminated_;
  panel.found = record.eliminated();
  rows_.done[panel.row] += panel.found;
  cols_.done[panel.col] += panel.found;
  eliminated_ += panel.found;

  Index* cols = cols_.positions[panel.col].data() + panel.first_col;
  const std::vector<Index> before(cols, cols + panel.width);
  for (Index j = 0; j < panel.width; ++j) cols[j] = before[record.column_order()[j]];

  Index* rows = rows_.positions[panel.row].data() + panel.first_row;
  if (symmetric_) {
    std::copy_n(cols, panel.width, rows);
    pairs_.insert(pairs_.end(), record.pairs(), record.pairs() + panel.found);
    return;
  }
  for (Index i = 0; i < panel.found; ++i) {
    assert(panel.first_row + record.row_swaps()[i] < rows_.summed[panel.row] && "pivot rows are fully summed");
    std::swap(rows[i], rows[record.row_swaps()[i]]);
  }
}

void Layout::carry_rejected(Index s) {
  Panel& from = panels_[s];
  Panel& to = panels_[s + 1];
  to.carried = from.width - from.found;
  const auto resize = [&](Panel& panel, Index change) {
    panel.width += change;
    cols_.summed[panel.col] += change;
    for (Panel& other : panels_) other.first_col += &other > &panel && other.col == panel.col ? change : 0;
  };
  std::vector<Index>& old_line = cols_.positions[from.col];
  old_line.erase(old_line.begin() + from.first_col + from.found, old_line.begin() + from.first_col + from.width);
  resize(from, -to.carried);
  const auto first = rows_.positions[from.row].begin() + rows_.done[from.row];
  const std::vector<Index> rejected(first, first + to.carried);
  rows_.positions[from.row].erase(first, first + to.carried);
  rows_.summed[from.row] -= to.carried;
  const auto insert = [&](std::vector<Index>& line, Index at) {
    line.insert(line.begin() + at, rejected.begin(), rejected.end());
  };
  insert(rows_.positions[to.row], rows_.done[to.row]);
  rows_.summed[to.row] += to.carried;
  insert(cols_.positions[to.col], to.first_col);
  resize(to, to.carried);
}

Pivoting Layout::settle() {
  Pivoting pivoting{eliminated_, {}, {}, std::move(pairs_)};
  const auto take = [](std::vector<Index>& list, const std::vector<Index>& line, Index first, Index size) {
    append(list, std::span(line).subspan(first, size));
  };
  for (const Panel& panel : panels_) {
    take(pivoting.rows, rows_.positions[panel.row], panel.first_row, panel.found);
    take(pivoting.cols, cols_.positions[panel.col], panel.first_col, panel.found);
  }
  for (int line = 0; line < grid().rows; ++line) {
    take(pivoting.rows, rows_.positions[line], rows_.done[line], rows_.summed[line] - rows_.done[line]);
  }
  for (const Panel& panel : panels_) {
    take(pivoting.cols, cols_.positions[panel.col], panel.first_col + panel.found, panel.width - panel.found);
  }
  renumber(rows_, pivoting.rows);
  renumber(cols_, pivoting.cols);
  return pivoting;
}

}  // namespace sluice
