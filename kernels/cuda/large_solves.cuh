// The triangular solves of the large fronts of a batch, as sweeps. A layer of the grid works on one right-hand side.
// Many right-hand sides sweep only the pivots' triangle, and take the border as a matrix product.
#pragma once

#include "cuda/products.cuh"
#include "cuda/solve_site.cuh"
#include "cuda/sweeps.cuh"

namespace sluice::kernels::cuda {

template <class T>
__global__ void __launch_bounds__(vector_threads)
    load_large_kernel(const __grid_constant__ SolvePass<T> pass, Index first) {
  const SolveSite<T> site{pass, pass.fronts[first + block()], layer(), {}};
  site.load_own(site.work());
  site.add_children(site.work());
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    send_large_kernel(const __grid_constant__ SolvePass<T> pass, Index first) {
  const SolveSite<T> site{pass, pass.fronts[first + block()], layer(), {}};
  site.send(site.work());
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    divide_large_kernel(const __grid_constant__ SolvePass<T> pass, Index first, const T* factors) {
  const SolveSite<T> site{pass, pass.fronts[first + block()], layer(), {}};
  site.divide(factors + site.front.factors, site.work());
}

/// All right-hand sides go from the pivot rows to the border, or back. A front has `blocks_each` thread blocks.
template <class T>
__global__ void __launch_bounds__(product_threads, 2)
    couple_large_kernel(const __grid_constant__ SolvePass<T> pass, Index first, const T* factors, Index blocks_each) {
  __shared__ Slices<T> slices[2];
  const SolveFront& front = pass.fronts[first + block() / blocks_each];
  const View<T> work = packed(pass.work + front.slot * pass.columns, front.order, pass.columns);
  const View<T> own = work.row_range(0, front.pivots);
  const auto couple = [&](View<const T> a, Index begin, Index end) {
    const View<T> others = work.row_range(begin, end);
    const Product<T> p = is_forward(pass.triangle) ? Product<T>{a, own, others} : Product<T>{a, others, own};
    const Index number = block() % blocks_each;
    if (number >= p.patches()) return;
    is_transposed(pass.triangle) ? update_patch<T, TransposedSliceLoader<T>>(p, number, slices)
                                 : update_patch(p, number, slices);
    __syncthreads();
  };
  const Index width = front.panel_width;
  const View<const T> panel = packed(factors + front.factors, front.order, width);
  if (front.pivots == 0 || front.pivots == front.order) return;
  if (is_lower(pass.triangle))
    return couple(panel.block(front.pivots, 0, front.order - front.pivots, front.pivots), front.pivots, front.order);
  if (width > front.pivots)
    couple(panel.block(0, front.pivots, front.pivots, width - front.pivots), front.pivots, width);
  if (width < front.order)
    couple(packed(panel.column(width), width, front.order - width).row_range(0, front.pivots), width, front.order);
}

/// See `front_sweep`. The fronts take turns in the grid, so that all of their chains advance at once.
template <class T>
__global__ void __launch_bounds__(most_sweep_threads<T>, 1)
    sweep_large_kernel(const __grid_constant__ SolvePass<T> pass, LargeFronts large, const T* factors, T* mailbox,
                       bool with_border) {
  const SweepJob job = SweepJob::take(mailbox, large.mailbox_rows());
  const Index f = job.chunk % large.size();
  const SolveSite<T> site{pass, pass.fronts[large.begin + f], job.column, {}};
  if (mailbox != nullptr) mailbox += (Offset{job.column} * large.size() + f) * large.most_pivots;
  const Index rows = with_border ? site.front.order : site.front.pivots;
  const Sweep<T> sweep = front_sweep(pass.triangle, site.front.pivots, rows, site.work(), mailbox);
  const View<const T> panel = packed(factors + site.front.factors, site.front.order, site.front.panel_width);
  const TwoStrips<T> strips{panel, packed(panel.column(panel.cols), panel.cols, panel.rows - panel.cols)};
  if (job.chunk / large.size() < sweep.out.chunks()) sweep_chunk(strips, sweep, job.chunk / large.size());
}

template <class T>
void solve_large_fronts(Stream stream, const SolvePass<T>& pass, const LargeFronts& large, const T* factors,
                        T* mailbox) {
  const bool few = pass.columns <= GpuKernels<Real<T>>::few_vectors;
  const auto couple = [&](Index rows) {
    const Index each = pieces(rows, patch) * pieces(pass.columns, patch);
    launch(stream, {Offset{large.size()} * each, product_threads}, couple_large_kernel<T>, pass, large.begin, factors,
           each);
  };
  const auto sweep = [&](Index rows, Index known, T* box) {
    const Grid grid = sweep_grid<T>(Offset{large.size()} * pieces(rows, warp_size), known, pass.columns);
    launch(stream, grid, sweep_large_kernel<T>, pass, large, factors, box, few);
  };
  const Grid block_each{large.size(), vector_threads, 0, pass.columns};
  clear(stream, mailbox, mailbox_size(large.mailbox_rows() * pass.columns));
  if (is_forward(pass.triangle)) {
    launch(stream, block_each, load_large_kernel<T>, pass, large.begin);
    sweep(large.most_pivots, 0, mailbox);
    few ? sweep(large.largest_border, large.most_pivots, nullptr) : couple(large.largest_border);
    if (pass.symmetry != Symmetry::general)
      launch(stream, block_each, divide_large_kernel<T>, pass, large.begin, factors);
  } else {
    if (!few) couple(large.most_pivots);
    sweep(large.most_pivots, few ? large.largest_border : 0, mailbox);
    launch(stream, block_each, send_large_kernel<T>, pass, large.begin);
  }
}

}  // namespace sluice::kernels::cuda
