// Assembly in global memory. A thread block owns a few columns of the parent and takes the children in turn, so the
// sums need no atomics and always come in the same order.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int owned_columns = 16;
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
  return {tile.top.column(j - tile.first_col), tile.bottom.column(j - tile.first_col), tile.top.rows};
}

/// What a child of a batch leaves to its parent: its delayed rows and columns, then its contribution block.
template <class T>
struct ChildSource {
  BatchChild child;
  Growth growth;
  const T* factors;
  const T* contribution;
  const Index* row_map;
  const Index* col_map;

  __device__ ChildSource(const FrontBatch<T>& batch, const BatchFront& parent, Index c)
      : child(batch.children[parent.first_child + c]),
        growth{parent.pivots - parent.delayed, parent.delayed},
        factors(batch.child_factors + child.factors),
        contribution(batch.child_contributions + child.contribution),
        row_map(batch.row_maps + child.first_map),
        col_map(batch.col_maps + child.first_map) {}

  __device__ Index delayed() const { return child.pivots - child.eliminated; }
  __device__ Index rows() const { return delayed() + child.border; }
  __device__ Index cols() const { return rows(); }
  __device__ Index place(const Index* map, Index i) const {
    return i < delayed() ? child.first_delayed + i : growth(map[i - delayed()]);
  }
  __device__ Index row(Index i) const { return place(row_map, i); }
  __device__ Index col(Index j) const { return place(col_map, j); }

  __device__ SplitColumn<const T> column(Index j) const {
    const Offset order = child.pivots + child.border;
    if (j < delayed()) return {factors + (child.eliminated + j) * order + child.eliminated, nullptr, rows()};
    const Offset border_col = j - delayed();
    return {factors + (order + border_col) * child.pivots + child.eliminated, contribution + border_col * child.border,
            delayed()};
  }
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

template <class T>
__device__ T value_of(const Entry& entry, const T* values) {
  return scaled(values[entry.source], static_cast<int>(entry.exponent));
}

template <class Target>
__device__ void clear_columns(const Target& target, Index rows, Index begin, Index end) {
  for (Index j = begin + warp(); j < end; j += warps()) {
    const auto column = column_of(target, j);
    for (Index i = lane(); i < rows; i += warp_size) column[i] = {};
  }
}

/// Adds those columns of `source` that fall between `begin` and `end` of `target`.
template <class T, class Target, class Source>
__device__ void add_columns(const Target& target, Index begin, Index end, const Source& source) {
  __shared__ Index source_of[owned_columns];
  __syncthreads();
  if (thread() < owned_columns) source_of[thread()] = -1;
  __syncthreads();
  for (Index j = thread(); j < source.cols(); j += threads()) {
    const Index col = source.col(j);
    if (col >= begin && col < end) source_of[col - begin] = j;
  }
  __syncthreads();

  constexpr int depth = 4;  // rows that a lane has in flight
  for (Index j = begin + warp(); j < end; j += warps()) {
    if (source_of[j - begin] < 0) continue;
    const SplitColumn<const T> from = source.column(source_of[j - begin]);
    const SplitColumn<T> to = column_of(target, j);
    for (Index first = lane(); first < source.rows(); first += depth * warp_size) {
      T* place[depth] = {};
      T sum[depth] = {};
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        const Index i = first + d * warp_size;
        if (i < source.rows()) {
          place[d] = &to[source.row(i)];
          sum[d] = from[i];
        }
      }
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (place[d] != nullptr) sum[d] += *place[d];
      }
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (place[d] != nullptr) *place[d] = sum[d];
      }
    }
  }
}

template <class T>
__global__ void __launch_bounds__(assembly_threads)
    add_children_kernel(FrontBatch<T> batch, Fronts<T> fronts, Index blocks_each) {
  const Index f = block() / blocks_each;
  const Blocks<T> target = fronts[f];
  const Index begin = block() % blocks_each * owned_columns;
  const Index end = min(begin + owned_columns, target.columns());
  if (begin >= end) return;
  clear_columns(target, target.panel.rows, begin, end);
  const BatchFront front = fronts.list[f];
  for (Index c = 0; c < front.children; ++c) add_columns<T>(target, begin, end, ChildSource<T>(batch, front, c));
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
void assemble_fronts(Stream stream, const FrontBatch<T>& batch, const FrontGroup<T>& group) {
  const Index strips = group.most([](const Blocks<T>& front) { return pieces(front.columns(), owned_columns); });
  launch(stream, {Offset{group.count} * strips, assembly_threads}, add_children_kernel<T>, batch, group.device, strips);
  const Index shares = group.width() / 128 + 1;
  launch(stream, {Offset{group.count} * shares, assembly_threads}, add_entries_kernel<T>, batch, group.device, shares);
}

template <class T>
__global__ void __launch_bounds__(assembly_threads)
    add_to_tile_kernel(TileView<T> tile, const __grid_constant__ ShortList<Addend<T>> addends, bool clear) {
  const Index begin = tile.first_col + block() * warps();
  const Index end = min(begin + warps(), tile.first_col + tile.top.cols);
  if (clear) clear_columns(tile, tile.top.rows + tile.bottom.rows, begin, end);
  for (int a = 0; a < addends.size; ++a) add_columns<T>(tile, begin, end, AddendSource<T>{addends.items[a]});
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
  const Grid grid{pieces(tile.top.cols, assembly_threads / warp_size), assembly_threads};
  in_short_lists<Addend<T>>(addends, [&](const ShortList<Addend<T>>& part, bool first) {
    launch(stream, grid, add_to_tile_kernel<T>, tile, part, first);
  });
  launch(stream, {pieces(entries.count, 256), 256}, add_tile_entries_kernel<T>, tile, entries);
}

}  // namespace sluice::kernels::cuda
