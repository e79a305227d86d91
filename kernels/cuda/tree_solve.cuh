// The launches of a solve with a tree; see sluice/kernels/tree_solve.hpp.
#pragma once

#include "cuda/solve_job.cuh"

namespace sluice::kernels::cuda {

inline constexpr int solve_warps = 2;

/// As many thread blocks as leave each the registers that it needs.
template <class T, int Width>
inline constexpr int resident_solves = Width > 1       ? 4
                                       : sizeof(T) > 8 ? 6
                                                       : 7;

/// The right-hand sides that one job takes if there are several.
template <class T>
inline constexpr int solve_width = sizeof(T) > 8 ? 4 : 8;

/// Each warp takes job after job from a counter. So all that it waits for is in the hands of warps that are running,
/// however few of them the GPU admits. Neighbouring turns take the right-hand sides of one job, and share its factors
/// in the cache.
template <class T, int Width>
__global__ void __launch_bounds__(solve_warps* warp_size, resident_solves<T, Width>)
    tree_solve_kernel(const __grid_constant__ SolvePass<T> pass, const T* const* storages, Index* turns) {
  JobRoom<T, Width>& room = shared_memory<JobRoom<T, Width>>()[warp()];
  const Index groups = pieces(pass.work.cols, Width);
  for (;;) {
    const Index turn = take_warp_turn(turns);
    if (turn / groups >= pass.job_count) return;
    JobSolver<T, Width>(pass, storages, pass.jobs[turn / groups], turn % groups * Width, room).run();
    __syncwarp();
  }
}

template <int Width, class T>
void solve_tree(Stream stream, const SolvePass<T>& pass, std::span<const void* const> storages, const void** scratch) {
  Index* const turns = write_addresses(stream, storages, scratch);
  const Offset jobs = Offset{pass.job_count} * pieces(pass.work.cols, Width);
  const Offset blocks = std::min<Offset>(pieces(jobs, solve_warps), resident_solves<T, Width> * multiprocessors());
  launch(stream, {blocks, solve_warps * warp_size, solve_warps * sizeof(JobRoom<T, Width>)},
         tree_solve_kernel<T, Width>, pass, reinterpret_cast<const T**>(scratch), turns);
}

/// A warp for each job of the backward pass, and a layer for each column. Adding zero clears the sign of a posted zero.
template <class T>
__global__ void store_solution_kernel(const __grid_constant__ SolvePass<T> pass) {
  if (grid_thread() / warp_size >= pass.job_count) return;
  const SolveJob job = pass.jobs[grid_thread() / warp_size];
  const SolveFront& front = pass.fronts[job.front];
  const Index i = job.begin + lane();
  if (i >= job.end) return;
  const Index row = pass.numbering.order[front.first_pivot + i];
  const T value = pass.work(pass.unknowns + front.first_unknown + i, layer()) + T{};
  pass.vectors(row, layer()) = pass.numbering.convert(value, row);
}

/// A thread block for each outlet, and a layer for each column.
template <class T>
__global__ void outlet_kernel(const SolveOutlet* outlets, View<T> work, T* root_vectors, bool outward) {
  const SolveOutlet outlet = outlets[block()];
  T* const inside = &work(outlet.first_row, layer());
  T* const outside = root_vectors + outlet.slot * work.cols + Offset{layer() + 1} * outlet.order - outlet.border;
  for (Index i = thread(); i < outlet.border; i += threads()) {
    outward ? static_cast<void>(outside[i] = inside[i]) : post(inside + i, outside[i]);
  }
}

}  // namespace sluice::kernels::cuda
