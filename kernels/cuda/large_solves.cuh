// The triangular solves of the large fronts of a batch, as sweeps. A layer of the grid works on one right-hand side.
#pragma once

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

/// See `front_sweep`. The fronts take turns in the grid, so that all of their chains advance at once.
template <class T>
__global__ void __launch_bounds__(most_sweep_threads<T>, 1)
    sweep_large_kernel(const __grid_constant__ SolvePass<T> pass, LargeFronts large, const T* factors, T* mailbox) {
  const SweepJob job = SweepJob::take(mailbox, large.mailbox_rows());
  const Index f = job.chunk % large.size();
  const SolveSite<T> site{pass, pass.fronts[large.begin + f], job.column, {}};
  if (mailbox != nullptr) mailbox += (Offset{job.column} * large.size() + f) * large.most_pivots;
  const Sweep<T> sweep = front_sweep(pass.triangle, site.front.pivots, site.front.order, site.work(), mailbox);
  const View<const T> panel = packed(factors + site.front.factors, site.front.order, site.front.panel_width);
  const TwoStrips<T> strips{panel, packed(panel.column(panel.cols), panel.cols, panel.rows - panel.cols)};
  if (job.chunk / large.size() < sweep.out.chunks()) sweep_chunk(strips, sweep, job.chunk / large.size());
}

template <class T>
void solve_large_fronts(Stream stream, const SolvePass<T>& pass, const LargeFronts& large, const T* factors,
                        T* mailbox) {
  const auto sweep = [&](Index rows, Index known, T* box) {
    const Grid grid = sweep_grid<T>(Offset{large.size()} * pieces(rows, warp_size), known, pass.columns);
    launch(stream, grid, sweep_large_kernel<T>, pass, large, factors, box);
  };
  const Grid block_each{large.size(), vector_threads, 0, pass.columns};
  clear(stream, mailbox, mailbox_size(large.mailbox_rows() * pass.columns));
  if (is_forward(pass.triangle)) {
    launch(stream, block_each, load_large_kernel<T>, pass, large.begin);
    sweep(large.most_pivots, 0, mailbox);
    sweep(large.largest_border, large.most_pivots, nullptr);
    if (pass.symmetry != Symmetry::general)
      launch(stream, block_each, divide_large_kernel<T>, pass, large.begin, factors);
  } else {
    sweep(large.most_pivots, large.largest_border, mailbox);
    launch(stream, block_each, send_large_kernel<T>, pass, large.begin);
  }
}

}  // namespace sluice::kernels::cuda
