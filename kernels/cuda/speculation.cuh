// LU without a pivot search, for fronts in global memory. Each window of columns takes three launches for the whole
// group: its diagonal block, the rows and columns beside that, and an update.
#pragma once

#include "cuda/products.cuh"
#include "cuda/small_fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int diagonal_threads = 256;
inline constexpr int side_threads = 128;

/// A window's triangle in shared memory, set up to solve for one row of L or one column of U in each thread.
template <class T>
struct WindowTriangle {
  T weights[window][window];  ///< weights[k][j]: what unknown k takes from unknown j, for k < j.
  T inverses[window];

  /// For rows of L the triangle is the U of `lu`; for columns of U it is its L.
  __device__ void load(const View<const T>& lu, bool for_rows) {
    for (int e = thread(); e < window * window; e += threads()) {
      const int i = e % window;
      const int j = e / window;
      const T value = i < lu.rows && j < lu.cols ? lu(i, j) : T{};
      (for_rows ? weights[i][j] : weights[j][i]) = value;
    }
    if (thread() < lu.rows) inverses[thread()] = for_rows ? reciprocal(lu(thread(), thread())) : one<T>();
    __syncthreads();
  }

  /// Solves in place for `size` numbers that lie `stride` apart, and returns whether none is above `limit`.
  __device__ bool solve(T* data, Offset stride, int size, Real<T> limit) const {
    T x[window];
#pragma unroll
    for (int k = 0; k < window; ++k) x[k] = k < size ? data[k * stride] : T{};
    bool fine = true;
#pragma unroll
    for (int k = 0; k < window; ++k) {
      if (k < size) {
        x[k] = x[k] * inverses[k];
        data[k * stride] = x[k];
        fine = fine && magnitude(x[k]) <= limit;
#pragma unroll
        for (int j = k + 1; j < window; ++j) x[j] = minus_product(x[j], x[k], weights[k][j]);
      }
    }
    return fine;
  }
};

/// A lane has a row and a warp a few columns. A column is divided by its pivot only at the end, so that no step writes
/// what it reads, and one barrier a step is enough.
template <class T>
__global__ void __launch_bounds__(diagonal_threads) diagonal_kernel(Fronts<T> fronts, Index first, Verdict<T> verdict) {
  constexpr int spacing = diagonal_threads / warp_size;
  __shared__ T columns[window][window];
  const View<T> panel = fronts[block()].panel;
  const int size = min(window, panel.cols - first);
  const View<T> diagonal = panel.block(first, first, size, size);
  T own[window / spacing];
#pragma unroll
  for (int w = 0, k = warp(); w < window / spacing; ++w, k += spacing) {
    own[w] = lane() < size && k < size ? diagonal(lane(), k) : T{};
  }
  if (warp() == 0) columns[0][lane()] = own[0];
  for (int j = 0; j + 1 < size; ++j) {
    __syncthreads();
    const T multiplier = columns[j][lane()] * reciprocal(columns[j][j]);
#pragma unroll
    for (int w = 0, k = warp(); w < window / spacing; ++w, k += spacing) {
      if (k <= j || k >= size) continue;
      const T in_pivot_row = shuffle(own[w], j);
      if (lane() > j) own[w] -= multiplier * in_pivot_row;
      if (k == j + 1) columns[k][lane()] = own[w];
    }
  }
  __syncthreads();
#pragma unroll
  for (int w = 0, k = warp(); w < window / spacing; ++w, k += spacing) {
    if (k >= size || lane() >= size) continue;
    const T inverse = reciprocal(columns[k][k]);
    const T result = diagonal(lane(), k) = lane() > k ? own[w] * inverse : own[w];
    const bool usable = magnitude(columns[k][k]) < HUGE_VAL && magnitude(inverse) < HUGE_VAL;
    if (!usable || (lane() > k && !verdict.accepts(result))) verdict.fail(block());
  }
}

/// The first thread blocks of a front solve for the rows of L below the window, the others for the columns of U.
template <class T>
__global__ void __launch_bounds__(side_threads)
    sides_kernel(Fronts<T> fronts, Index first, Verdict<T> verdict, Index blocks_each) {
  __shared__ WindowTriangle<T> triangle;
  const Index f = block() / blocks_each;
  const Blocks<T> front = fronts[f];
  const Index end = min(first + window, front.panel.cols);
  const Index row_blocks = pieces(front.panel.rows - end, side_threads);
  const Index number = block() % blocks_each;
  const bool for_rows = number < row_blocks;
  const Index start = end + (for_rows ? number : number - row_blocks) * side_threads;
  const Index stop = for_rows ? front.panel.rows : front.columns();
  if (start >= stop) return;

  triangle.load(front.panel.block(first, first, end - first, end - first), for_rows);
  const Index mine = start + thread();
  if (mine >= stop) return;
  T* data = for_rows ? &front.panel(mine, first) : front.column(mine) + first;
  const bool fine = triangle.solve(data, for_rows ? front.panel.stride : 1, end - first, verdict.largest_multiplier);
  if (for_rows && !fine) verdict.fail(f);
}

/// The pivots from `done - size` to `done` update the next `size` rows and columns. Taking `size` as the largest power
/// of two that divides `done` is recursive LU, unrolled: most of the work comes with a large inner size.
struct RecursiveUpdate {
  static constexpr int parts = 3;
  Index done;
  Index size;

  template <class T>
  SLUICE_ANYWHERE Product<T> operator()(const Blocks<T>& front, int part) const {
    const View<T>& panel = front.panel;
    const Index end = min(done + size, panel.cols);
    const View<T> left = panel.col_range(done - size, done).row_range(done, part == 0 ? panel.rows : end);
    const View<T> columns = part == 0   ? panel.col_range(done, end)
                            : part == 1 ? panel.col_range(end, panel.cols)
                                        : front.upper;
    return {left, columns.row_range(done - size, done), columns.row_range(done, done + left.rows)};
  }
};

/// All pivots update the contribution block.
struct ContributionUpdate {
  static constexpr int parts = 1;
  bool lower = false;

  template <class T>
  SLUICE_ANYWHERE Product<T> operator()(const Blocks<T>& front, int /*part*/) const {
    return {front.panel.row_range(front.panel.cols, front.panel.rows), front.upper, front.contribution, lower};
  }
};

/// Whether cuBLAS, one call at a time, beats one launch of ours: only on products that each fill the GPU.
template <class T, class Update>
bool suits_library(const FrontGroup<T>& group, const Update& update) {
  constexpr double least_mean_volume = is_complex<T> ? 2.5e8 : 1e9;
  double volume = 0;
  int products = 0;
  for (Index f = 0; f < group.count; ++f) {
    for (int part = 0; part < Update::parts; ++part) {
      const Product<T> p = update(group.host[f], part);
      if (p.patches() == 0) continue;
      volume += static_cast<double>(p.c.rows) * p.c.cols * p.a.cols;
      ++products;
    }
  }
  return volume > least_mean_volume * products;
}

template <class T, class Scalar, class Update>
void apply(Stream stream, Blas<Scalar>& blas, const FrontGroup<T>& group, const Update& update) {
  if (!suits_library(group, update)) return update_fronts(stream, group, update, update);
  for (Index f = 0; f < group.count; ++f) {
    for (int part = 0; part < Update::parts; ++part) {
      const Product<T> product = update(group.host[f], part);
      const auto p = respell<Product<Scalar>>(product);
      if (product.patches() > 0) blas.subtract_product(false, p.a, p.b, p.c);
    }
  }
}

template <class T, class Scalar>
void speculate_fronts(Stream stream, Blas<Scalar>& blas, const FrontGroup<T>& group, const Verdict<T>& verdict) {
  for (Index first = 0; first < group.width(); first += window) {
    const FrontGroup<T> active = group.wider_than(first);
    launch(stream, {active.count, diagonal_threads}, diagonal_kernel<T>, active.device, first, verdict);
    const Index blocks_each = active.most([&](const Blocks<T>& front) {
      const Index end = std::min(first + window, front.panel.cols);
      return pieces(front.panel.rows - end, side_threads) + pieces(front.columns() - end, side_threads);
    });
    launch(stream, {Offset{active.count} * blocks_each, side_threads}, sides_kernel<T>, active.device, first, verdict,
           blocks_each);
    const Index done = first + window;
    apply(stream, blas, group.wider_than(done), RecursiveUpdate{done, done & -done});
  }
  apply(stream, blas, group, ContributionUpdate{});
}

}  // namespace sluice::kernels::cuda
