// One warp's job in the factorization of a tree; see sluice/kernels/tree_factor.hpp.
#pragma once

#include "cuda/assembly.cuh"
#include "cuda/products.cuh"
#include "cuda/tile_elimination.cuh"

namespace sluice::kernels::cuda {

/// Waits until a counter of finished tiles has reached `least`. What those tiles wrote can then be read.
__device__ inline void await_count(const Index* counter, Index least) {
  while (*static_cast<const volatile Index*>(counter) < least) __nanosleep(40);
  acquire(counter);
}

template <class T>
class TileFactorer {
 public:
  __device__ TileFactorer(const TiledTree<T>& tree, T* const* storages, const PivotRule<Real<T>>& rule,
                          const TileJob& job, TileBuffer<T>& buffer)
      : tree_(tree), rule_(rule), job_(job), buffer_(buffer), info_(tree.fronts[job.front]) {
    const View<T> panel = packed(storages[info_.storage] + info_.factors, info_.order, info_.pivots);
    const Index border = info_.order - info_.pivots;
    front_ = {panel, packed(panel.column(panel.cols), panel.cols, border),
              packed(tree.contributions + info_.contribution, border, border), 0, 0};
  }

  /// Returns false in a lane that has found a pivot or a multiplier that will not do.
  __device__ bool run() {
    for (int j = 0; j < cols_.size(); ++j) buffer_[j][lane()] = T{};
    __syncwarp();
    for (Index e = lane(); e < job_.entries; e += warp_size) {
      const Entry entry = tree_.entries[job_.first_entry + e];
      buffer_[entry.col - cols_.begin][entry.row - rows_.begin] = value_of(entry, tree_.values);
    }
    add_children();
    subtract_earlier_pivots();
    const bool fine = own_ <= 0 ? store(true, {}) : eliminate();
    __syncwarp();
    __threadfence();
    LineProgress* const progress = tree_.progress + info_.first_line;
    if (lane() == 0) atomicAdd(&progress[info_.lines].row, 1);
    if (lane() == 1 && own_ > 0 && job_.row >= job_.col) atomicAdd(&progress[job_.row].row, 1);
    if (lane() == 2 && own_ > 0 && job_.row <= job_.col) atomicAdd(&progress[job_.col].col, 1);
    return fine;
  }

 private:
  __device__ const TileLine& line(int k) const { return tree_.lines[info_.first_line + k]; }
  __device__ Range range_of(int k) const { return {line(k).begin, line(k + 1).begin}; }
  __device__ const LineProgress& progress_of(int k) const { return tree_.progress[info_.first_line + k]; }
  __device__ bool is_symmetric() const { return rule_.symmetry != Symmetry::general; }

  /// Each lane waits for one child, and fetches the start of its block. Then they are added in their order.
  __device__ void add_children() {
    __shared__ TileSource group[warp_size];
    for (Index first = 0; first < job_.sources; first += warp_size) {
      const int size = min(warp_size, job_.sources - first);
      __syncwarp();
      if (lane() < size) {
        const TileSource source = group[lane()] = tree_.sources[job_.first_source + first + lane()];
        await_count(&tree_.progress[source.last_line].row, source.tiles);
        prefetch_near(tree_.row_maps + source.first_map + source.first_row);
        prefetch_near(tree_.col_maps + source.first_map + source.first_col);
        prefetch_near(&block_of(source)(source.first_row, source.first_col));
      }
      for (int s = 0; s < size; ++s) {
        __syncwarp();
        add_child(group[s]);
      }
    }
    __syncwarp();
  }

  __device__ View<const T> block_of(const TileSource& source) const {
    return packed<const T>(tree_.contributions + source.contribution, source.border, source.border);
  }

  /// A symmetric child has only its lower triangle, of which pivoting may have turned some entries over.
  __device__ void add_child(const TileSource source) {
    constexpr int depth = sizeof(T) > 8 ? 8 : 16;
    const View<const T> block = block_of(source);
    const Index* const col_map = tree_.col_maps + source.first_map;
    for (Index i = source.first_row + lane(); i < source.first_row + source.rows; i += warp_size) {
      const Index row = tree_.row_maps[source.first_map + i];
      for (Index first = source.first_col, end = first + source.cols; first < end; first += depth) {
        T terms[depth];
        Index cols[depth];
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          const Index j = first + d;
          if (j >= end) break;
          cols[d] = col_map[j];
          terms[d] = is_symmetric() && i < j ? mirror_of(block(j, i), rule_.symmetry) : block(i, j);
        }
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          if (first + d >= end) break;
          if (rows_.holds(row) && cols_.holds(cols[d])) buffer_[cols[d] - cols_.begin][row - rows_.begin] += terms[d];
        }
      }
    }
  }

  /// Subtracts L U, or L D L', for the pivots of the lines before its own, as soon as each has its tiles.
  __device__ void subtract_earlier_pivots() {
    constexpr int depth = Slices<T>::depth;
    if (step_ == 0 || info_.pivots == 0) return;
    Quarter<T> product;
    const auto row = [&](int i) { return min(rows_.begin + i, rows_.end - 1); };
    const auto col = [&](int j) { return min(cols_.begin + j, cols_.end - 1); };
    for (int s = 0; s < step_ && line(s).begin < info_.pivots; ++s) {
      const Range all{line(s).begin, min(line(s + 1).begin, info_.pivots)};
      const unsigned pairs = line(s).pairs;
      if (lane() < 2) {
        const LineProgress& of_cols = progress_of(job_.col);
        await_count(lane() == 0 ? &progress_of(job_.row).row : is_symmetric() ? &of_cols.row : &of_cols.col, s + 1);
      }
      __syncwarp();
      const View<const T> l = front_.panel;
      for (Index first = all.begin; first < all.end; first += depth) {
        const auto pivot = [&](int k) { return min(first + k, all.end - 1); };
        const auto left = [&](int i, int k) { return first + k < all.end ? l(row(i), first + k) : T{}; };
        if (!is_symmetric()) {
          product.add(left, [&](int k, int j) { return front_.column(col(j))[pivot(k)]; });
          continue;
        }
        product.add(left, [&](int k, int j) {
          const Index p = pivot(k);
          T sum = l(col(j), p) * l(p, p);
          if ((pairs >> (p - all.begin) & 1) != 0) sum += l(col(j), p + 1) * mirror_of(l(p, p + 1), rule_.symmetry);
          if ((pairs << 1 >> (p - all.begin) & 1) != 0) sum += l(col(j), p - 1) * l(p - 1, p);
          return mirror_of(sum, rule_.symmetry);
        });
      }
    }
    product.subtract_from({buffer_[0], rows_.size(), cols_.size(), buffer_.stride});
    __syncwarp();
  }

  /// Loads the factored square of the tile's line as the weights of a solve: U for rows of LU's L, and otherwise L.
  __device__ void load_square(Range square, bool takes_upper) {
    await_count(&progress_of(step_).row, step_ + 1);
    for (int j = 0; j < (takes_upper ? square.size() : own_); ++j) {
      if (lane() >= (takes_upper ? own_ : square.size())) break;
      start_copy(takes_upper ? &buffer_[lane()][j] : &buffer_[j][lane()],
                 front_.column(square.begin + j) + square.begin + lane(), true);
    }
    finish_copies();
    __syncwarp();
  }

  __device__ bool eliminate() {
    const Range square = range_of(step_);
    const unsigned pairs = line(step_).pairs;
    const bool in_upper = job_.row < job_.col;
    const bool in_square = job_.row == job_.col;
    TileElimination<T> steps(buffer_, in_upper, square.size(), own_, rule_.symmetry);
    if (in_square) {
      is_symmetric() ? steps.factor_symmetric_square(pairs) : steps.factor_square();
    } else {
      load_square(square, !in_upper && !is_symmetric());
    }
    ColumnScale<T> scale{one<T>(), T{}, 0};
    if (!in_upper && lane() < own_) {
      scale = ColumnScale<T>::of(lane(), pairs, rule_,
                                 [&](int i, int j) { return in_square ? buffer_[i][j] : buffer_[j][i]; });
    }
    __syncwarp();
    if (!in_square) steps.solve(is_symmetric() ? one<T>() : scale.own);
    return store(in_upper, scale) && scale.limit >= 0;
  }

  /// Writes the tile. Unless it is `plain`, its pivot columns are scaled and tested on their way.
  __device__ bool store(bool plain, const ColumnScale<T>& own_scale) {
    const Index i = rows_.begin + lane();
    const unsigned pairs = line(step_).pairs;
    const bool turned = plain && own_ > 0;
    const auto entry = [&](int j) {
      return turned ? buffer_[lane()][j] : mirror_of(buffer_[j][lane()], own_ > 0 ? rule_.symmetry : Symmetry::general);
    };
    bool fine = true;
#pragma unroll 4
    for (int j = 0; j < cols_.size(); ++j) {
      const Index col = cols_.begin + j;
      T value = entry(j);
      if (!plain && j < own_) {
        const ColumnScale<T> scale = own_scale.in_lane(j);
        const int other = (pairs >> j & 1) != 0 ? 1 : (pairs << 1 >> j & 1) != 0 ? -1 : 0;
        if (i > col + max(other, 0)) {
          value = other == 0 ? value * scale.own : value * scale.own + entry(j + other) * scale.partner;
          fine = fine && (i >= rows_.end || magnitude(value) <= scale.limit);
        } else if (is_symmetric()) {
          const bool above_in_pair = other < 0 && i == col - 1;
          value = i == col ? on_diagonal(value, rule_.symmetry) : above_in_pair ? buffer_[j - 1][j] : T{};
        }
      }
      if (i < rows_.end && (!is_symmetric() || i >= col || col < info_.pivots)) column_of(front_, col)[i] = value;
    }
    const bool follows_a_square = is_symmetric() && job_.row == job_.col && own_ > 0 && step_ > 0;
    if (follows_a_square && lane() == 0) front_.panel(i - 1, i) = T{};  // there is no pair across lines
    return fine;
  }

  const TiledTree<T>& tree_;
  const PivotRule<Real<T>>& rule_;
  const TileJob job_;
  TileBuffer<T>& buffer_;
  const TiledFront info_;
  const Range rows_ = range_of(job_.row);
  const Range cols_ = range_of(job_.col);
  const int step_ = min(job_.row, job_.col);  ///< The line whose pivots finish the tile, if it has any.
  const int own_ = min(line(step_ + 1).begin, info_.pivots) - line(step_).begin;  ///< Their number, if positive.
  Blocks<T> front_{};
};

/// Each warp takes job after job from a counter. So all that it waits for is in the hands of warps that are running,
/// however few of them the GPU admits.
template <class T>
__global__ void __launch_bounds__(warp_size, sizeof(T) > 8 ? 8 : 12)
    tree_factor_kernel(const __grid_constant__ TiledTree<T> tree, T* const* storages, Index* turns,
                       const __grid_constant__ PivotRule<Real<T>> rule, Index* failed) {
  __shared__ TileBuffer<T> buffer;
  for (Index turn = 0; (turn = take_warp_turn(turns)) < tree.job_count;) {
    if (!TileFactorer<T>(tree, storages, rule, tree.jobs[turn], buffer).run()) *failed = 1;
  }
}

template <class T>
void factor_tree(Stream stream, const TiledTree<T>& tree, PivotRule<Real<T>> rule,
                 std::span<const void* const> storages, const void** scratch, Index* failed) {
  clear(stream, failed, 1);
  clear(stream, tree.progress, tree.line_count);
  Index* const turns = write_addresses(stream, storages, scratch);
  launch(stream, {std::min(tree.job_count, 12 * multiprocessors()), warp_size}, tree_factor_kernel<T>, tree,
         static_cast<T* const*>(static_cast<void*>(scratch)), turns, rule, failed);
}

}  // namespace sluice::kernels::cuda
