// One thread block's job in the factorization of a tree; see sluice/kernels/tree_factor.hpp.
#pragma once

#include "cuda/assembly.cuh"
#include "cuda/tile_elimination.cuh"

namespace sluice::kernels::cuda {

/// Waits until a counter of finished tiles has reached `least`. What those tiles wrote can then be read.
__device__ inline void await_count(const Index* counter, Index least) {
  while (*static_cast<const volatile Index*>(counter) < least) __nanosleep(40);
  acquire(counter);
}

template <class T>
struct TileRoom {
  TileBuffer<T> tile;  ///< While it is in the registers, this holds multipliers.
  TileBuffer<T> weights;
  ColumnScale<T> scales[warp_size];
  TileSource sources[warp_size];
};

/// Between global and shared memory a lane takes a row, and a warp every fourth column.
template <class T>
class TileFactorer {
  static constexpr int spacing = tile_threads / warp_size;
  static constexpr int columns_each = warp_size / spacing;

 public:
  __device__ TileFactorer(const TiledTree<T>& tree, T* const* storages, const PivotRule<Real<T>>& rule,
                          const TileJob& job, TileRoom<T>& room)
      : tree_(tree),
        rule_(rule),
        job_(job),
        room_(room),
        front_(tree.fronts[job.front]),
        factors_(storages[front_.storage] + front_.factors) {}

  /// Returns false in a thread that has found a pivot or a multiplier that will not do.
  __device__ bool run() {
    assemble();
    TileRows<T> rows(room_.tile, in_upper(), room_.weights);
    for (int s = 0; s < step_ && line(s).begin < front_.pivots; ++s) {
      const Range pivots{line(s).begin, min(line(s + 1).begin, front_.pivots)};
      load_operands(s, pivots);
      rows.subtract_product(room_.tile, pivots.size());
    }
    bool fine = eliminate(rows);
    fine &= store();
    __syncthreads();
    if (thread() < 3) announce();
    return fine;
  }

 private:
  __device__ const TileLine& line(int k) const { return tree_.lines[front_.first_line + k]; }
  __device__ Range range_of(int k) const { return {line(k).begin, line(k + 1).begin}; }
  __device__ LineProgress& progress_of(int k) const { return tree_.progress[front_.first_line + k]; }
  __device__ bool is_symmetric() const { return rule_.symmetry != Symmetry::general; }
  __device__ bool in_upper() const { return job_.row < job_.col; }

  /// A column of the panel, or the top of one of the upper block.
  __device__ T* column(Index j) const {
    const Index in_panel = min(j, front_.pivots);
    return factors_ + (in_panel * front_.order + (j - in_panel) * front_.pivots);
  }

  /// A thread waits for each of 32 children, and fetches the start of its block. Then they are added in their order.
  __device__ void assemble() {
#pragma unroll
    for (int c = 0; c < columns_each; ++c) room_.tile[warp() + c * spacing][lane()] = T{};
    __syncthreads();
    for (Index e = thread(); e < job_.entries; e += tile_threads) {
      const Entry entry = tree_.entries[job_.first_entry + e];
      room_.tile[entry.col - cols_.begin][entry.row - rows_.begin] = value_of(entry, tree_.values);
    }
    for (Index first = 0; first < job_.sources; first += warp_size) {
      const int size = min(warp_size, job_.sources - first);
      if (thread() < size) {
        const TileSource source = room_.sources[thread()] = tree_.sources[job_.first_source + first + thread()];
        await_count(&tree_.progress[source.last_line].row, source.tiles);
        prefetch_near(tree_.row_maps + source.first_map + source.first_row);
        prefetch_near(tree_.col_maps + source.first_map + source.first_col);
        prefetch_near(tree_.contributions + source.contribution + source.first_row + source.first_col * source.border);
      }
      __syncthreads();
      for (int s = 0; s < size; ++s) {
        add_child(room_.sources[s]);
        __syncthreads();
      }
    }
    if (job_.sources == 0) __syncthreads();
  }

  /// A symmetric child has only its lower triangle, of which pivoting may have turned some entries over.
  __device__ void add_child(const TileSource source) {
    const T* const block = tree_.contributions + source.contribution;
    const Index* const col_map = tree_.col_maps + source.first_map;
    const Index end = source.first_col + source.cols;
    for (Index first = source.first_col + warp(); first < end; first += warp_size) {
      for (Index i = source.first_row + lane(); i < source.first_row + source.rows; i += warp_size) {
        const Index row = tree_.row_maps[source.first_map + i];
        T terms[columns_each];
        Index cols[columns_each];
#pragma unroll
        for (int c = 0, j = first; c < columns_each && j < end; ++c, j += spacing) {
          const bool turned = is_symmetric() && i < j;
          cols[c] = col_map[j];
          terms[c] = conjugate_if(turned && rule_.symmetry == Symmetry::hermitian,
                                  block[turned ? j + i * source.border : i + j * source.border]);
        }
#pragma unroll
        for (int c = 0, j = first; c < columns_each && j < end; ++c, j += spacing) {
          if (rows_.holds(row) && cols_.holds(cols[c]))
            room_.tile[cols[c] - cols_.begin][row - rows_.begin] += terms[c];
        }
      }
    }
  }

  /// Loads L and U, or L and D L', for the pivots of line s, as soon as the tiles that hold them are finished.
  __device__ void load_operands(int s, Range pivots) {
    const PairMask pairs{line(s).pairs};
    if (thread() == 0) await_count(&progress_of(job_.row).row, s + 1);
    if (thread() == warp_size)
      await_count(is_symmetric() ? &progress_of(job_.col).row : &progress_of(job_.col).col, s + 1);
    __syncthreads();
    TileBuffer<T>& lower = in_upper() ? room_.weights : room_.tile;
    TileBuffer<T>& upper = in_upper() ? room_.tile : room_.weights;
    const T* const panel = factors_ + pivots.begin * front_.order;
    const Index i = min(rows_.begin + lane(), rows_.end - 1);
#pragma unroll
    for (int c = 0, k = warp(); c < columns_each && k < pivots.size(); ++c, k += spacing)
      start_copy(&lower[k][lane()], panel + (i + k * front_.order), true);
    if (is_symmetric()) {
      const T* const own = panel + min(cols_.begin + lane(), cols_.end - 1);
      const T* const d = panel + pivots.begin;
      T sums[columns_each];
#pragma unroll
      for (int c = 0; c < columns_each; ++c) {
        const int k = min(warp() + c * spacing, pivots.size() - 1);
        sums[c] = own[k * front_.order] * d[k + k * front_.order];
      }
#pragma unroll
      for (int c = 0, k = warp(); c < columns_each && pairs.bits != 0; ++c, k += spacing) {
        if (pairs.opens(k))
          sums[c] += own[(k + 1) * front_.order] * mirror_of(d[k + (k + 1) * front_.order], rule_.symmetry);
        if (pairs.closes(k)) sums[c] += own[(k - 1) * front_.order] * d[k - 1 + k * front_.order];
      }
#pragma unroll
      for (int c = 0; c < columns_each; ++c) upper[warp() + c * spacing][lane()] = mirror_of(sums[c], rule_.symmetry);
    } else if (lane() < pivots.size()) {
#pragma unroll
      for (int c = 0, j = warp(); c < columns_each && j < cols_.size(); ++c, j += spacing)
        start_copy(&upper[lane()][j], column(cols_.begin + j) + (pivots.begin + lane()), true);
    }
    finish_copies();
    __syncthreads();
  }

  /// Loads the factored square of the tile's line as the weights of a solve: for rows of LU's L those are U, with a
  /// unit diagonal, and otherwise they are L.
  __device__ void load_square(Range square) {
    if (thread() == 0) await_count(&progress_of(step_).row, step_ + 1);
    __syncthreads();
    const bool takes_upper = !in_upper() && !is_symmetric();
    const Index i = square.begin + min(lane(), (takes_upper ? own_ : square.size()) - 1);
    const int columns = takes_upper ? square.size() : own_;
    T entries[columns_each];
#pragma unroll
    for (int c = 0; c < columns_each; ++c)
      entries[c] = column(square.begin + min(warp() + c * spacing, columns - 1))[i];
    const T scale = takes_upper ? reciprocal(column(i)[i]) : one<T>();
    if (!in_upper() && thread() < own_) {
      room_.scales[thread()].find(thread(), {line(step_).pairs}, rule_.symmetry, [&](int row, int col) {
        return row == col ? column(square.begin + col)[square.begin + row]
                          : mirror_of(column(square.begin + row)[square.begin + col], rule_.symmetry);
      });
    }
#pragma unroll
    for (int c = 0, j = warp(); c < columns_each; ++c, j += spacing) {
      if (takes_upper) room_.weights[lane()][j] = j > lane() ? entries[c] * scale : T{};
      if (!takes_upper) room_.weights[j][lane()] = lane() > j ? mirror_of(entries[c], rule_.symmetry) : T{};
    }
    __syncthreads();
  }

  /// Leaves the tile in shared memory, and the scales of its columns. Returns whether their pivots will do.
  __device__ bool eliminate(TileRows<T>& rows) {
    const Range square = range_of(step_);
    const PairMask pairs{line(step_).pairs};
    if (own_ <= 0 || job_.row != job_.col) {
      own_ > 0 ? load_square(square) : __syncthreads();
      rows.solve(square.size(), own_, room_.tile);
      return true;
    }
    __syncthreads();
    is_symmetric() ? rows.factor_symmetric_square(square.size(), own_, room_.tile, pairs, rule_.symmetry)
                   : rows.factor_square(square.size(), own_, room_.tile);
    const bool fine = thread() >= own_ || room_.scales[thread()].find(thread(), pairs, rule_.symmetry,
                                                                      [&](int i, int j) { return room_.tile[j][i]; });
    __syncthreads();
    return fine;
  }

  /// Writes the tile. The multipliers of L are scaled and tested on their way.
  __device__ bool store() {
    const Index i = rows_.begin + lane();
    const PairMask pairs{line(step_).pairs};
    const Index border = front_.order - front_.pivots;
    T* const block = tree_.contributions + (front_.contribution + i - front_.pivots);
    bool fine = true;
#pragma unroll 4
    for (int j = warp(); j < cols_.size() && i < rows_.end; j += spacing) {
      const Index col = cols_.begin + j;
      T value = in_upper() ? room_.tile[lane()][j] : room_.tile[j][lane()];
      if (j < own_ && i > col + (pairs.opens(j) ? 1 : 0)) {
        const ColumnScale<T>& scale = room_.scales[j];
        value = value * scale.own;
        if (pairs.opens(j) || pairs.closes(j))
          value += room_.tile[pairs.opens(j) ? j + 1 : j - 1][lane()] * scale.partner;
        fine = fine && scale.accepts(value, rule_);
      } else if (j < own_ && is_symmetric()) {
        const bool above_in_pair = pairs.closes(j) && i == col - 1;
        value = i == col        ? on_diagonal(value, rule_.symmetry)
                : above_in_pair ? mirror_of(room_.tile[j - 1][j], rule_.symmetry)
                                : T{};
      }
      T* const place = min(i, col) < front_.pivots ? column(col) + i : block + (col - front_.pivots) * border;
      if (!is_symmetric() || i >= col || col < front_.pivots) *place = value;
    }
    const bool follows_a_square = is_symmetric() && job_.row == job_.col && own_ > 0 && step_ > 0;
    if (follows_a_square && thread() == 0) column(i)[i - 1] = T{};  // no pair reaches across lines
    return fine;
  }

  /// Three threads count the tile: in its front, its row and its column.
  __device__ void announce() const {
    __threadfence();
    const bool counts = thread() == 0 || (own_ > 0 && (thread() == 1 ? job_.row >= job_.col : job_.row <= job_.col));
    LineProgress& progress = progress_of(thread() == 0 ? front_.lines : thread() == 1 ? job_.row : job_.col);
    if (counts) atomicAdd(thread() == 2 ? &progress.col : &progress.row, 1);
  }

  const TiledTree<T>& tree_;
  const PivotRule<Real<T>>& rule_;
  const TileJob job_;
  TileRoom<T>& room_;
  const TiledFront front_;
  T* const factors_;
  const Range rows_ = range_of(job_.row);
  const Range cols_ = range_of(job_.col);
  const int step_ = min(job_.row, job_.col);  ///< The line whose pivots finish the tile, if it has any.
  const int own_ = min(line(step_ + 1).begin, front_.pivots) - line(step_).begin;  ///< Their number, if positive.
};

template <class T>
inline constexpr int resident_tiles = sizeof(T) > 8 ? 4 : 5;

/// Each thread block takes job after job from a counter. So all that it waits for is in the hands of blocks that are
/// running, however few of them the GPU admits.
template <class T>
__global__ void __launch_bounds__(tile_threads, resident_tiles<T>)
    tree_factor_kernel(const __grid_constant__ TiledTree<T> tree, T* const* storages, Index* turns,
                       const __grid_constant__ PivotRule<Real<T>> rule, Index* failed) {
  __shared__ TileRoom<T> room;
  for (Index turn = 0; (turn = take_turn(turns)) < tree.job_count;) {
    if (!TileFactorer<T>(tree, storages, rule, tree.jobs[turn], room).run()) *failed = 1;
  }
}

template <class T>
void factor_tree(Stream stream, const TiledTree<T>& tree, PivotRule<Real<T>> rule,
                 std::span<const void* const> storages, const void** scratch, Index* failed) {
  clear(stream, failed, 1);
  clear(stream, tree.progress, tree.line_count);
  Index* const turns = write_addresses(stream, storages, scratch);
  launch(stream, {std::min(tree.job_count, resident_tiles<T> * multiprocessors()), tile_threads}, tree_factor_kernel<T>,
         tree, static_cast<T* const*>(static_cast<void*>(scratch)), turns, rule, failed);
}

}  // namespace sluice::kernels::cuda
