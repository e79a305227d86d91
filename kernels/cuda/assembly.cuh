// Assembly in global memory. A thread block owns a piece of the parent, inverts the children's maps over it, and
// gathers two children at a time. So most entries are written once, and the sums need no atomics and come in a fixed
// order.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int owned_rows = 1024;
inline constexpr int owned_columns = warp_size;
inline constexpr int assembly_threads = 256;

/// A column of a front, which may lie in two blocks.
template <class T>
struct SplitColumn {
  T* top;
  T* bottom;
  Index split;

  __device__ T& operator[](Index i) const { return i < split ? top[i] : bottom[i - split]; }
};

template <class T>
__device__ SplitColumn<T> column_of(const Blocks<T>& front, Index j) {
  const Index width = front.panel.cols;
  if (j < width) return {front.panel.column(j), nullptr, front.panel.rows};
  return {front.upper.column(j - width), front.contribution.column(j - width), width};
}

template <class T>
__device__ SplitColumn<T> column_of(const TileView<T>& tile, Index j) {
  return {tile.top.column(j - tile.first_col) - tile.first_row, tile.bottom.column(j - tile.first_col),
          tile.first_row + tile.top.rows};
}

/// What a child of a batch leaves to its parent: its delayed rows and columns, then its contribution block.
template <class T>
struct ChildBlock {
  BatchChild child;
  const T* factors;
  const T* contribution;

  __device__ Index delayed() const { return child.pivots - child.eliminated; }
  __device__ Index rows() const { return delayed() + child.border; }
  __device__ Index cols() const { return rows(); }

  __device__ SplitColumn<const T> column(Index j) const {
    const Offset order = child.pivots + child.border;
    if (j < delayed()) return {factors + (child.eliminated + j) * order + child.eliminated, nullptr, rows()};
    const Offset border_col = j - delayed();
    return {factors + (order + border_col) * child.pivots + child.eliminated, contribution + border_col * child.border,
            delayed()};
  }
};

/// The same, with the places of its rows and columns in the parent.
template <class T>
struct ChildSource : ChildBlock<T> {
  Growth growth;
  const Index* row_map;
  const Index* col_map;

  __device__ static ChildSource of(const FrontBatch<T>& batch, const BatchFront& parent, Index c) {
    const BatchChild child = batch.children[parent.first_child + c];
    return {{child, batch.child_factors + child.factors, batch.child_contributions + child.contribution},
            {parent.pivots - parent.delayed, parent.delayed},
            batch.row_maps + child.first_map,
            batch.col_maps + child.first_map};
  }

  __device__ Index place(const Index* map, Index i) const {
    return i < this->delayed() ? this->child.first_delayed + i : growth(map[i - this->delayed()]);
  }
  __device__ Index row(Index i) const { return place(row_map, i); }
  __device__ Index col(Index j) const { return place(col_map, j); }
};

template <class T>
struct AddendSource {
  Addend<T> addend;

  __device__ Index rows() const { return addend.block.rows; }
  __device__ Index cols() const { return addend.block.cols; }
  __device__ Index row(Index i) const { return addend.row_map[i]; }
  __device__ Index col(Index j) const { return addend.col_map[j]; }
  __device__ SplitColumn<const T> column(Index j) const { return {addend.block.column(j), nullptr, rows()}; }
};

/// Where one source has the rows and columns of a thread block's piece. With `Lower`, the source is a `ChildBlock` that
/// holds only its lower triangle.
template <class T, bool Lower>
struct InverseMaps {
  Index rows[owned_rows];                       ///< -1 for a row that it lacks.
  SplitColumn<const T> columns[owned_columns];  ///< With a negative split for a column that it lacks.
  Index diagonals[owned_columns];               ///< With `Lower`: the number of each column in the source.
  ChildBlock<T> block;

  /// The entry in the source's row i and the piece's column j, which is `column`.
  __device__ T at(Index i, Index j, const SplitColumn<const T>& column, Symmetry symmetry) const {
    return !Lower || i >= diagonals[j] ? column[i] : mirror_of(block.column(i)[diagonals[j]], symmetry);
  }

  __device__ void clear(Index height) {
    for (Index i = thread(); i < height; i += threads()) rows[i] = -1;
    if (thread() < owned_columns) columns[thread()].split = -1;
  }

  /// Returns false, and stays clear, if the source has none of the columns.
  template <class Source>
  __device__ bool fill(const Source& source, Range own_rows, Range own_cols) {
#pragma unroll 4
    for (Index j = thread(); j < source.cols(); j += threads()) {
      const Index col = source.col(j);
      if (own_cols.holds(col)) columns[col - own_cols.begin] = source.column(j);
      if (Lower && own_cols.holds(col)) diagonals[col - own_cols.begin] = j;
    }
    if constexpr (Lower) {
      if (thread() == 0) block = source;
    }
    __syncthreads();
    const bool reaches = __ballot_sync(all_lanes, columns[lane()].split >= 0) != 0;
#pragma unroll 4
    for (Index i = thread(); reaches && i < source.rows(); i += threads()) {
      if (const Index row = source.row(i); own_rows.holds(row)) rows[row - own_rows.begin] = i;
    }
    __syncthreads();
    return reaches;
  }
};

/// A warp's work on column j of the piece.
template <class T, bool Lower>
__device__ void gather_column(const InverseMaps<T, Lower> (&maps)[2], Index j, Range rows, SplitColumn<T> to,
                              bool overwrite, Symmetry symmetry) {
  constexpr int depth = 4;  // rows that a lane has in flight
  const SplitColumn<const T> from[2] = {maps[0].columns[j], maps[1].columns[j]};
  if (!overwrite && from[0].split < 0 && from[1].split < 0) return;
  for (Index first = lane(); first < rows.size(); first += depth * warp_size) {
    T terms[depth][3];
    bool changes[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const Index i = first + d * warp_size;
      changes[d] = overwrite && i < rows.size();
#pragma unroll
      for (int s = 0; s < 2; ++s) {
        const Index row = i < rows.size() && from[s].split >= 0 ? maps[s].rows[i] : -1;
        terms[d][s] = row >= 0 ? maps[s].at(row, j, from[s], symmetry) : T{};
        changes[d] = changes[d] || row >= 0;
      }
      terms[d][2] = changes[d] && !overwrite ? to[rows.begin + i] : T{};
    }
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (changes[d]) to[rows.begin + first + d * warp_size] = terms[d][2] + terms[d][0] + terms[d][1];
    }
  }
}

/// Adds `source_of(0)` to `source_of(sources - 1)` to a piece of the target, or overwrites it with their sum.
template <class T, bool Lower, class Target, class SourceOf>
__device__ void gather(const Target& target, Range rows, Range cols, Index sources, SourceOf source_of, bool overwrite,
                       Symmetry symmetry = Symmetry::general) {
  __shared__ InverseMaps<T, Lower> maps[2];
  for (Index next = 0; overwrite || next < sources; overwrite = false) {
    __syncthreads();
    for (InverseMaps<T, Lower>& map : maps) map.clear(rows.size());
    __syncthreads();
    for (int filled = 0; filled < 2 && next < sources; ++next) {
      if (maps[filled].fill(source_of(next), rows, cols)) ++filled;
    }
    for (Index j = warp(); j < cols.size(); j += warps()) {
      gather_column(maps, j, rows, column_of(target, cols.begin + j), overwrite, symmetry);
    }
  }
}

/// A layer for each piece of the rows.
template <class T, bool Lower>
__global__ void __launch_bounds__(assembly_threads, sizeof(T) > 8 ? 2 : 4)
    add_children_kernel(FrontBatch<T> batch, Fronts<T> fronts, Index blocks_each, Symmetry symmetry) {
  const Index f = block() / blocks_each;
  const Blocks<T> target = fronts[f];
  const Range cols = Range{0, target.columns()}.piece(block() % blocks_each, owned_columns);
  const Range rows = Range{Lower ? cols.begin : 0, target.columns()}.piece(layer(), owned_rows);
  if (rows.size() <= 0 || cols.size() <= 0) return;
  const BatchFront front = fronts.list[f];
  gather<T, Lower>(
      target, rows, cols, front.children, [&](Index c) { return ChildSource<T>::of(batch, front, c); }, true, symmetry);
}

template <class T>
__global__ void add_entries_kernel(FrontBatch<T> batch, Fronts<T> fronts, Index blocks_each) {
  const Index f = block() / blocks_each;
  const BatchFront front = fronts.list[f];
  const Blocks<T> target = fronts[f];
  const Growth growth{front.pivots - front.delayed, front.delayed};
  for (Offset e = block() % blocks_each * threads() + thread(); e < front.entries; e += blocks_each * threads()) {
    const Entry entry = batch.entries[front.first_entry + e];
    column_of(target, growth(entry.col))[growth(entry.row)] += value_of(entry, batch.values);
  }
}

template <class T>
void assemble_fronts(Stream stream, const FrontBatch<T>& batch, const FrontGroup<T>& group, Symmetry symmetry) {
  const Index order = group.most([](const Blocks<T>& front) { return front.columns(); });
  const Index strips = pieces(order, owned_columns);
  const Grid grid{Offset{group.count} * strips, order > 128 ? assembly_threads : 128, 0, pieces(order, owned_rows)};
  launch(stream, grid, symmetry == Symmetry::general ? add_children_kernel<T, false> : add_children_kernel<T, true>,
         batch, group.device, strips, symmetry);
  const Index shares = group.width() / 128 + 1;
  launch(stream, {Offset{group.count} * shares, assembly_threads}, add_entries_kernel<T>, batch, group.device, shares);
}

template <class T>
__global__ void __launch_bounds__(assembly_threads, sizeof(T) > 8 ? 2 : 4)
    add_to_tile_kernel(TileView<T> tile, const __grid_constant__ ShortList<Addend<T>> addends, bool overwrite) {
  const Range rows =
      Range{tile.first_row, tile.first_row + tile.top.rows + tile.bottom.rows}.piece(layer(), owned_rows);
  const Range cols = Range{tile.first_col, tile.first_col + tile.top.cols}.piece(block(), owned_columns);
  gather<T, false>(
      tile, rows, cols, addends.size, [&](Index a) { return AddendSource<T>{addends.items[a]}; }, overwrite);
}

template <class T>
__global__ void add_tile_entries_kernel(TileView<T> tile, FrontEntries<T> front) {
  if (grid_thread() >= front.count) return;
  const Entry entry = front.entries[grid_thread()];
  const Index col = front.growth(entry.col);
  if (col < tile.first_col || col >= tile.first_col + tile.top.cols) return;
  column_of(tile, col)[front.growth(entry.row)] += value_of(entry, front.values);
}

template <class T, class HostAddend>
void assemble_tile(Stream stream, const TileView<T>& tile, const FrontEntries<T>& entries,
                   std::span<const HostAddend> addends) {
  const Grid grid{pieces(tile.top.cols, owned_columns), assembly_threads, 0,
                  pieces(tile.top.rows + tile.bottom.rows, owned_rows)};
  in_short_lists<Addend<T>>(addends, [&](const ShortList<Addend<T>>& part, bool first) {
    launch(stream, grid, add_to_tile_kernel<T>, tile, part, first);
  });
  launch(stream, {pieces(entries.count, 256), 256}, add_tile_entries_kernel<T>, tile, entries);
}

}  // namespace sluice::kernels::cuda
