#include "distributed/layout.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::distributed {
namespace {

/// The fully summed part and the border are cut separately, each into blocks of nearly one size. Ends with the order.
std::vector<Index> cut_into_blocks(Index pivots, Index border, Index most) {
  std::vector<Index> starts = {0};
  for (const Index size : {pivots, border}) {
    const Index unit = most % 16 == 0 ? 16 : 1;
    const Index blocks = size == 0 ? 1 : (size - 1) / most + 1;
    const Index even = ((size + blocks - 1) / blocks + unit - 1) / unit * unit;
    for (Index left = size; left > 0; left -= even) starts.push_back(starts.back() + std::min(even, left));
  }
  return starts;
}

}  // namespace

Axis::Axis(std::span<const Index> block_starts, Index pivots, int lines) : positions(lines), summed(lines) {
  for (Index block = 0; block + 1 < count(block_starts); ++block) {
    const int line = block % lines;
    for (Index position = block_starts[block]; position < block_starts[block + 1]; ++position) {
      places.push_back({line, count(positions[line])});
      positions[line].push_back(position);
      if (position < pivots) ++summed[line];
    }
  }
}

Layout::Layout(const Sharing& sharing, Index pivots, Index border)
    : Layout(sharing.grid, pivots, cut_into_blocks(pivots, border, sharing.block_size)) {}

Layout::Layout(Grid grid, Index pivots, const std::vector<Index>& block_starts)
    : grid_(grid),
      pivots_(pivots),
      rows_(block_starts, pivots, grid.rows),
      cols_(block_starts, pivots, grid.cols),
      done_(grid.rows),
      done_cols_(grid.cols) {
  for (Index s = 0; block_starts[s] < pivots; ++s) {
    const Index first = block_starts[s];
    panels_.push_back({s % grid.rows, s % grid.cols, cols_.places[first].index, block_starts[s + 1] - first});
  }
}

void Layout::note(Index s, kernels::PivotRecord<const Index> record) {
  Panel& panel = panels_[s];
  panel.first_row = done_[panel.row];
  panel.found = record.eliminated();
  done_[panel.row] += panel.found;
  done_cols_[panel.col] += panel.found;

  Index* rows = rows_.positions[panel.row].data() + panel.first_row;
  for (Index i = 0; i < panel.found; ++i) std::swap(rows[i], rows[record.row_swaps()[i]]);
  Index* cols = cols_.positions[panel.col].data() + panel.first_col;
  const Index first_position = cols[0];
  for (Index j = 0; j < panel.width; ++j) cols[j] = first_position + record.column_order()[j];
}

double Layout::step_flops(Index s, int row, int col) const {
  const Panel& panel = panels_[s];
  const double found = panel.found;
  const double open_cols = count(cols_.positions[col]) - done_cols_[col];
  double flops = 2 * found * open_rows(row) * open_cols;
  if (row != panel.row) return flops;
  flops += found * found * open_cols;
  return col == panel.col ? flops + found * found * (2 * found / 3 + (order() - eliminated())) : flops;
}

std::span<const Index> Layout::pivot_rows(const Panel& panel) const {
  return std::span(rows_.positions[panel.row]).subspan(panel.first_row, panel.found);
}

std::span<const Index> Layout::pivot_cols(const Panel& panel) const {
  return std::span(cols_.positions[panel.col]).subspan(panel.first_col, panel.found);
}

std::vector<Index> Layout::final_rows() const {
  std::vector<Index> list;
  for (const Panel& panel : panels_) append(list, pivot_rows(panel));
  for (int line = 0; line < grid_.rows; ++line) {
    append(list, std::span(rows_.positions[line]).subspan(done_[line], rows_.summed[line] - done_[line]));
  }
  for (Index position = pivots_; position < order(); ++position) list.push_back(position);
  return list;
}

std::vector<Index> Layout::final_cols() const {
  std::vector<Index> list;
  for (const Panel& panel : panels_) append(list, pivot_cols(panel));
  for (const Panel& panel : panels_) {
    append(list,
           std::span(cols_.positions[panel.col]).subspan(panel.first_col + panel.found, panel.width - panel.found));
  }
  for (Index position = pivots_; position < order(); ++position) list.push_back(position);
  return list;
}

Index Layout::eliminated() const { return std::accumulate(done_.begin(), done_.end(), 0); }

}  // namespace sluice::distributed
