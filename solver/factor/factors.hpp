// The storage of the factors, as each schedule leaves it. Sizes are those of the settled tree.
#pragma once

#include <cassert>
#include <variant>
#include <vector>

#include "factor/devices.hpp"
#include "factor/layout.hpp"
#include "factor/tile_plan.hpp"
#include "sluice/kernels/sweep.hpp"

namespace sluice {

/// A column-major block within the data of a handle.
template <class T>
struct Block {
  Data<T> data;
  Offset offset = 0;
  Offset stride = 0;
  Index rows = 0;
  Index cols = 0;

  View<T> in(const TaskContext& context) const { return {context[data] + offset, rows, cols, stride}; }
  Block block(Index i, Index j, Index height, Index width) const {
    assert(std::min({i, j, height, width}) >= 0 && i + height <= rows && j + width <= cols);
    return {data, offset + i + j * stride, stride, height, width};
  }
  Block row_range(Index begin, Index end) const { return block(begin, 0, end - begin, cols); }
  Block col_range(Index begin, Index end) const { return block(0, begin, rows, end - begin); }
  bool empty() const { return rows == 0 || cols == 0; }
};

template <class T>
Block<T> last_rows(const Block<T>& block, Index rows) {
  return block.row_range(block.rows - rows, block.rows);
}

/// A block of packed columns in new data.
template <class T>
Block<T> new_block(const Devices<T>& devices, Index rows, Index cols, runtime::DataOptions options = {}) {
  return {devices.create(Offset{rows} * cols, options), 0, rows, rows, cols};
}

/// The same with columns of whole cache lines, which get the fastest kernels.
template <class T>
Block<T> aligned_block(const Devices<T>& devices, Index rows, Index cols) {
  return new_block(devices, (rows + 7) / 8 * 8, cols).row_range(0, rows);
}

/// A task that copies a block. `mode` is `write` if the data of `to` holds nothing else of worth.
template <class T>
Task copy_task(Devices<T>& devices, const Block<T>& from, const Block<T>& to, runtime::Mode mode, int gpu) {
  return devices.with_body(
      {.name = "copy block", .data = {read(from.data), {to.data, mode}}, .place = place_of(gpu)},
      [=](TaskContext& c, TileKernels<T>& kernels) { kernels.copy(from.in(c), to.in(c), nullptr); });
}

/// A block of a larger dense matrix, with the place of its first entry there.
template <class T>
struct Piece {
  Block<T> block;
  Index first_row = 0;
  Index first_col = 0;
};

/// What this rank holds of a dense matrix that is stored in several blocks: a front, or its contribution block.
template <class T>
struct Pieces {
  std::vector<Piece<T>> list;
  /// If there are any, the pieces count their rows and columns among these, which are those of the whole matrix.
  std::vector<Index> rows{};
  std::vector<Index> cols{};
};

template <class T>
struct SubtreeFactors {
  std::vector<runtime::Buffer<T>> chunks;  ///< The first is what the tree forecasts. Delayed pivots add more.
  Array<kernels::cpu::SweptFront<T>> fronts;
  Index largest_order = 0;
};

/// The fronts at one depth of a forest.
template <class T>
struct Batch {
  std::vector<Index> members;  ///< The fronts' numbers in the tree, in the order of `fronts`.
  Array<kernels::BatchFront> fronts{};
  Array<kernels::BatchChild> children{};
  Data<const kernels::BatchFront> fronts_handle{};
  Data<const kernels::BatchChild> children_handle{};
  Offset contribution_entries = 0;
  Offset scratch_entries = 0;
  double flops = 0;
  Data<T> factors{};
};

template <class T>
struct ForestFactors {
  std::vector<Batch<T>> batches;  ///< The deepest first. A front's children are in the batch before its own.
  Array<Index> positions;         ///< Of each front in its batch, counted from the part's first front.
  bool follows_tree = false;      ///< The batches are laid out for no delayed pivot, and can be run again as they are.
  std::optional<TilePlan> tiles{};  ///< Of a forest that is small enough for a single launch.
};

/// Neighbouring columns of what a rank holds of a large front.
///
/// A tile of fully summed columns is a panel, and is all `top`. A tile of the border is split: `top` has the fully
/// summed rows and stays, while `bottom` goes to the parent and is dropped once that has it. In a symmetric front
/// each tile starts on the diagonal, or with the rank's first row below it.
template <class T>
struct Tile {
  Index number;     ///< That of its panel. The tiles of the border go on counting.
  Index first_col;  ///< Among the rank's columns.
  int gpu;
  Index first_row = 0;  ///< Among the rank's rows.
  Block<T> top{};
  Block<T> bottom{};
  /// On a GPU, scratch that its updates take in turn. They are launched far ahead, and would each hold their own.
  Data<T> room{};
  Index eliminated = 0;  ///< Its first columns. The others of a panel that has had its turn are delayed.
  Index rows_above = 0;  ///< Of a panel: the rank's rows that had given pivots before its turn.
  /// Of the rows of a finished symmetric panel on a grid. They stay as they are, while later panels move theirs.
  std::vector<Index> positions{};

  Index open_cols() const { return top.cols - eliminated; }
  /// Of `top`, counted among the rank's rows.
  Block<T> rows(Index begin, Index end) const { return top.row_range(begin - first_row, end - first_row); }
};

/// What one rank holds of a large front, which on a 1 x 1 grid is all of it.
template <class T>
struct LargeFront {
  Layout layout;
  int row;  ///< The rank's place in the grid.
  int col;
  std::vector<Tile<T>> tiles{};
  double flops = 0;  ///< That fell to this rank.

  /// The positions of the rank's rows and columns in the front.
  const std::vector<Index>& rows() const { return layout.rows().positions[row]; }
  const std::vector<Index>& cols() const { return layout.cols().positions[col]; }
  /// Those of the rows of a tile's `top`.
  std::span<const Index> rows_of(const Tile<T>& tile) const {
    return tile.positions.empty() && tile.top.rows > 0 ? std::span(rows()).subspan(tile.first_row, tile.top.rows)
                                                       : tile.positions;
  }
  Index done_rows() const { return layout.rows().done[row]; }
  bool factors(const Panel& panel) const { return panel.row == row && panel.col == col; }
  /// Of a panel in the rank's column of the grid.
  const Tile<T>& tile_of(Index s) const { return tiles[s / layout.grid().cols]; }
  /// The rank's rows of that panel that have given no pivot so far.
  Block<T> open_rows_of(Index s) const { return tile_of(s).rows(done_rows(), count(rows())); }
};

/// For each part of the partition.
template <class T>
using Factors = std::vector<std::variant<std::monostate, SubtreeFactors<T>, ForestFactors<T>, LargeFront<T>>>;

}  // namespace sluice
