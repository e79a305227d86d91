// The triangular solves of a batch. Small and middle fronts keep their work vector in shared memory and take one
// launch a class; large ones are sweeps. A layer of the grid works on one right-hand side.
#pragma once

#include "cuda/sweeps.cuh"
#include "cuda/vectors.cuh"

namespace sluice::kernels::cuda {

inline constexpr int largest_team = 512;  ///< The threads for a front of the class `block`.

/// A front's factors, as one triangle's solve uses them.
template <class T>
struct Factor : TwoStrips<T> {
  Triangle triangle;

  __device__ bool forward() const { return is_forward(triangle); }

  /// What unknown `in` is multiplied by in the equation for `out`.
  __device__ T operator()(Index out, Index in) const {
    const Index i = is_transposed(triangle) ? in : out;
    const Index j = is_transposed(triangle) ? out : in;
    return *(j < this->left.cols ? &this->left(i, j) : &this->right(i, j - this->left.cols));
  }
  __device__ T inverse_of_diagonal(Index i) const { return is_unit(triangle) ? one<T>() : reciprocal((*this)(i, i)); }

  /// Starts to fetch them, so that the many short steps of a solve wait for the cache and not for memory.
  __device__ void prefetch_all() const {
    constexpr int line = 128 / sizeof(T);
    const View<const T>& panel = this->left;
    const int lines = pieces(is_unit(triangle) ? panel.rows : panel.cols, line);
    for (int e = thread(); e < lines * panel.cols; e += threads()) prefetch(&panel(e % lines * line, e / lines));
    const int upper = is_unit(triangle) ? 0 : this->right.rows * this->right.cols;
    for (int e = thread() * line; e < upper; e += threads() * line) prefetch(this->right.data + e);
  }
};

/// One front of a batch, and one right-hand side.
template <class T>
struct SolveSite {
  const SolveBatch<T>& batch;
  SolveFront front;

  __device__ T* work() const { return batch.work + front.slot * batch.columns + Offset{layer()} * front.order; }

  __device__ Factor<T> factor(Triangle triangle) const {
    const View<const T> panel = packed(batch.factors + front.factors, front.order, front.panel_width);
    return {{panel, packed(panel.column(panel.cols), panel.cols, front.order - panel.cols)}, triangle};
  }

  __device__ T* border_of(const SolveChild& child) const {
    return batch.work + child.slot * batch.columns + Offset{layer()} * child.order + child.pivots;
  }

  __device__ void load(const View<const T>& b, Numbering numbering, T* to) const {
    load_column(b.column(layer()), numbering.from(front.first_pivot), front.pivots, front.order, to);
    for (Index c = 0; c < front.children; ++c) {
      const SolveChild child = batch.children[front.first_child + c];
      add_child_column(border_of(child), batch.maps + child.first_map, child.order - child.pivots, to);
    }
  }

  /// Many children get a warp each, and few the whole thread block.
  __device__ void send(const T* from) const {
    const int team = front.children > 32 ? warp_size : threads();
    for (Index c = thread() / team; c < front.children; c += threads() / team) {
      const SolveChild child = batch.children[front.first_child + c];
      T* border = border_of(child);
      const Index* map = batch.maps + child.first_map;
#pragma unroll 4
      for (Index i = thread() % team; i < child.order - child.pivots; i += team) border[i] = from[map[i]];
    }
  }
};

/// A warp's product of the rows `out` of the factor with its share, one of `shares`, of the rows `in` of `work`.
/// Lane i gets row i. With few rows, the lanes that would idle take other columns.
template <class T>
__device__ T warp_product(const Factor<T>& factor, Range out, Range in, const T* work, int share, int shares) {
  constexpr int depth = 8;
  int height = warp_size;
  while (height / 2 >= out.size()) height /= 2;
  const int row = lane() & (height - 1);
  const int step = warp_size / height * shares;
  T sum{};
#pragma unroll 1
  for (Index first = in.begin + (share * warp_size + lane()) / height; first < in.end && row < out.size();
       first += depth * step) {
    T weights[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d)
      weights[d] = first + d * step < in.end ? factor(out.begin + row, first + d * step) : T{};
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (first + d * step < in.end) sum += weights[d] * work[first + d * step];
    }
  }
  for (int distance = height; distance < warp_size; distance *= 2) sum += shuffle(sum, lane() ^ distance);
  return sum;
}

/// A warp's solve with the factor's triangle over `out`. Lane i brings and gets row i.
template <class T>
__device__ T warp_solve(const Factor<T>& factor, Range out, T value) {
  constexpr int depth = 8;
  const bool has_row = lane() < out.size();
  const T inverse = has_row ? factor.inverse_of_diagonal(out.begin + lane()) : T{};
  const auto column = [&](int step) { return factor.forward() ? step : out.size() - 1 - step; };
#pragma unroll 1
  for (int first = 0; first < out.size() - 1; first += depth) {
    T weights[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const int j = column(first + d);
      const bool later = has_row && j >= 0 && (factor.forward() ? lane() > j : lane() < j);
      weights[d] = later ? factor(out.begin + lane(), out.begin + j) : T{};
    }
#pragma unroll
    for (int d = 0; d < depth; ++d) value -= weights[d] * shuffle(value * inverse, column(first + d) & (warp_size - 1));
  }
  return value * inverse;
}

/// Solves for the pivot rows of a work vector in shared memory, with the whole thread block.
template <class T>
__device__ void solve_pivot_rows(const Factor<T>& factor, Index pivots, Index order, T* work) {
  T* partial = work + order;
  const Range all{0, pivots};
  for (Index k = 0; k < all.chunks(); ++k) {
    const Range out = all.chunk(k, factor.forward());
    const Range in = factor.forward() ? Range{0, out.begin} : Range{out.end, order};
    partial[thread()] = warp_product(factor, out, in, work, warp(), warps());
    __syncthreads();
    if (warp() == 0) {
      T value = lane() < out.size() ? work[out.begin + lane()] : T{};
      for (int w = 0; w < warps(); ++w) value -= partial[w * warp_size + lane()];
      value = warp_solve(factor, out, value);
      if (lane() < out.size()) work[out.begin + lane()] = value;
    }
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(largest_team, sizeof(T) > 8 ? 1 : 2)
    forward_kernel(const __grid_constant__ SolveBatch<T> batch, Triangle triangle, View<const T> b,
                   Numbering numbering) {
  const SolveSite<T> site{batch, batch.fronts[block()]};
  const Factor<T> factor = site.factor(triangle);
  const Index pivots = site.front.pivots;
  T* work = shared_memory<T>();
  factor.prefetch_all();
  site.load(b, numbering, work);
  __syncthreads();
  solve_pivot_rows(factor, pivots, site.front.order, work);
  for (Index i = thread(); i < pivots; i += threads()) site.work()[i] = work[i];
  const Range border{pivots, site.front.order};
  for (Index k = warp(); k < border.chunks(); k += warps()) {
    const Range out = border.chunk(k, true);
    const T sum = warp_product(factor, out, {0, pivots}, work, 0, 1);
    if (lane() < out.size()) site.work()[out.begin + lane()] = work[out.begin + lane()] - sum;
  }
}

template <class T>
__global__ void __launch_bounds__(largest_team, sizeof(T) > 8 ? 1 : 2)
    backward_kernel(const __grid_constant__ SolveBatch<T> batch, Triangle triangle) {
  const SolveSite<T> site{batch, batch.fronts[block()]};
  T* work = shared_memory<T>();
  site.factor(triangle).prefetch_all();
  for (Index i = thread(); i < site.front.order; i += threads()) work[i] = site.work()[i];
  __syncthreads();
  solve_pivot_rows(site.factor(triangle), site.front.pivots, site.front.order, work);
  for (Index i = thread(); i < site.front.pivots; i += threads()) site.work()[i] = work[i];
  site.send(work);
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    load_large_kernel(const __grid_constant__ SolveBatch<T> batch, View<const T> b, Numbering numbering) {
  const SolveSite<T> site{batch, batch.fronts[block()]};
  site.load(b, numbering, site.work());
}

template <class T>
__global__ void __launch_bounds__(vector_threads) send_large_kernel(const __grid_constant__ SolveBatch<T> batch) {
  const SolveSite<T> site{batch, batch.fronts[block()]};
  site.send(site.work());
}

/// See `front_sweep`. The fronts take turns in the grid, so that all of their chains advance at once.
template <class T>
__global__ void __launch_bounds__(most_sweep_threads<T>, 1)
    sweep_large_kernel(const __grid_constant__ SolveBatch<T> batch, Triangle triangle, SolveRun run, T* mailbox) {
  const Index f = block() % run.size();
  const SolveSite<T> site{batch, batch.fronts[f]};
  if (mailbox != nullptr) mailbox += (Offset{layer()} * run.size() + f) * run.most_pivots;
  const Sweep<T> sweep = front_sweep(triangle, site.front.pivots, site.front.order, site.work(), mailbox);
  if (block() / run.size() < sweep.out.chunks()) sweep_chunk(site.factor(triangle), sweep, block() / run.size());
}

/// The fewer the fronts, the more threads each gets.
template <class T>
Grid shared_grid(const SolveBatch<T>& batch, const SolveRun& run) {
  constexpr Offset threads_that_fill_a_gpu = 1 << 18;
  int team = run.kind == SolveClass::warp ? warp_size : largest_team;
  while (team > 128 && Offset{team} * run.size() * batch.columns > threads_that_fill_a_gpu) team /= 2;
  return {run.size(), team, (run.largest_order + team) * sizeof(T), batch.columns};
}

template <class T>
void sweep_large(Stream stream, const SolveBatch<T>& batch, const SolveRun& run, Triangle triangle) {
  const auto sweep = [&](Index rows, Index known, T* mailbox) {
    const Grid grid = sweep_grid<T>(Offset{run.size()} * pieces(rows, warp_size), known, batch.columns);
    launch(stream, grid, sweep_large_kernel<T>, batch, triangle, run, mailbox);
  };
  clear(stream, batch.mailbox, run.mailbox_rows() * batch.columns);
  sweep(run.most_pivots, is_forward(triangle) ? 0 : run.largest_border, batch.mailbox);
  if (is_forward(triangle)) sweep(run.largest_border, run.most_pivots, nullptr);
}

template <class T>
void forward_run(Stream stream, Triangle triangle, SolveBatch<T> batch, const SolveRun& run, View<const T> b,
                 Numbering numbering) {
  batch.fronts += run.begin;
  if (run.kind != SolveClass::grid) {
    return launch(stream, shared_grid(batch, run), forward_kernel<T>, batch, triangle, b, numbering);
  }
  launch(stream, {run.size(), vector_threads, 0, batch.columns}, load_large_kernel<T>, batch, b, numbering);
  sweep_large(stream, batch, run, triangle);
}

template <class T>
void backward_run(Stream stream, Triangle triangle, SolveBatch<T> batch, const SolveRun& run) {
  batch.fronts += run.begin;
  if (run.kind != SolveClass::grid) return launch(stream, shared_grid(batch, run), backward_kernel<T>, batch, triangle);
  sweep_large(stream, batch, run, triangle);
  launch(stream, {run.size(), vector_threads, 0, batch.columns}, send_large_kernel<T>, batch);
}

/// A warp for each front.
template <class T>
__global__ void store_batch_kernel(const SolveFront* fronts, Index count, const T* work, Numbering numbering,
                                   View<T> x) {
  if (grid_thread() / warp_size >= count) return;
  const SolveFront front = fronts[grid_thread() / warp_size];
  const T* own = work + front.slot * x.cols + Offset{layer()} * front.order;
#pragma unroll 4
  for (Index i = lane(); i < front.pivots; i += warp_size)
    store_row(own[i], numbering, front.first_pivot + i, x.column(layer()));
}

template <class T>
__global__ void copy_pivots_kernel(const SolveFront* fronts, const T* factors, T* pivots) {
  const SolveFront front = fronts[block()];
  for (Index i = thread(); i < front.pivots; i += threads()) {
    pivots[front.first_pivot + i] = factors[front.factors + Offset{i} * (front.order + 1)];
  }
}

}  // namespace sluice::kernels::cuda
