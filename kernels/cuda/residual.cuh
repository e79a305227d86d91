// The residual and its norms. A few neighbouring lanes share a row, and a whole warp takes over a long one.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

inline constexpr int residual_threads = 256;
inline constexpr Offset residual_blocks = 2048;
inline constexpr Offset long_row = 256;

template <class T>
using Wide = std::conditional_t<is_complex<T>, Complex<double>, double>;

template <class T>
__device__ Wide<T> widen(T x) {
  if constexpr (is_complex<T>) {
    return {x.re, x.im};
  } else {
    return x;
  }
}

template <class T>
__device__ T narrow(Wide<T> x) {
  if constexpr (is_complex<T>) {
    return {static_cast<Real<T>>(x.re), static_cast<Real<T>>(x.im)};
  } else {
    return static_cast<T>(x);
  }
}

__device__ inline void raise(double& largest, double value) {
  largest = fmax(largest, value < HUGE_VAL ? value : HUGE_VAL);
}

/// Raises a maximum in global memory to the warp's. Numbers that are not negative order as their bits do.
__device__ inline void publish(double* largest, double value) {
  for (int step = warp_size / 2; step > 0; step /= 2) value = fmax(value, shuffle(value, lane() ^ step));
  if (lane() != 0 || value <= *static_cast<volatile double*>(largest)) return;
  atomicMax(reinterpret_cast<unsigned long long*>(largest),
            static_cast<unsigned long long>(__double_as_longlong(value)));
}

template <class T>
__global__ void norm_kernel(const T* x, Index order, ResidualNorms* norms) {
  double largest = 0;
  for (Offset i = grid_thread(); i < order; i += grid_threads()) raise(largest, modulus(x[i]));
  publish(&norms->x, largest);
}

/// Each `team` of lanes does its row i, if it has one. The whole warp must call this together.
template <class T>
__device__ void residual_row(const ResidualProblem<T>& problem, Offset i, bool has_row, int team,
                             ResidualNorms& norms) {
  const int member = lane() & (team - 1);
  CompensatedSum<Wide<T>> sum;
  RowSums row{};
  const Offset end = has_row ? problem.starts[i + 1] : 0;
#pragma unroll 4
  for (Offset e = has_row ? problem.starts[i] + member : 0; e < end; e += team) {
    const Wide<T> term = widen(problem.values[e]) * widen(problem.x[problem.cols[e]]);
    sum.add(term);
    row.products += modulus(term);
    row.matrix += modulus(problem.values[e]);
  }
  Wide<T> total = sum.value();
  for (int step = team / 2; step > 0; step /= 2) {
    total += shuffle(total, lane() ^ step);
    row.products += shuffle(row.products, lane() ^ step);
    row.matrix += shuffle(row.matrix, lane() ^ step);
  }
  if (!has_row || member != 0) return;
  const Wide<T> residual = widen(problem.b[i]) - total;
  problem.r[i] = narrow<T>(residual);
  row.residual = modulus(residual);
  row.b = modulus(problem.b[i]);
  raise(norms.componentwise, row_error<T>(row, norms.x, problem.order));
  raise(norms.residual, row.residual);
  raise(norms.matrix, row.matrix);
  raise(norms.b, row.b);
}

template <class T>
__global__ void __launch_bounds__(residual_threads)
    residual_kernel(ResidualProblem<T> problem, int team, ResidualNorms* result) {
  ResidualNorms norms{.x = result->x};
  for (Offset first = (grid_thread() - lane()) / team; first < problem.order; first += grid_threads() / team) {
    const Offset i = first + lane() / team;
    const bool is_long = i < problem.order && problem.starts[i + 1] - problem.starts[i] > long_row;
    residual_row(problem, i, i < problem.order && !is_long, team, norms);
    for (unsigned rest = __ballot_sync(all_lanes, is_long && lane() % team == 0); rest != 0; rest &= rest - 1) {
      residual_row(problem, first + (__ffs(static_cast<int>(rest)) - 1) / team, true, warp_size, norms);
    }
  }
  publish(&result->componentwise, norms.componentwise);
  publish(&result->residual, norms.residual);
  publish(&result->matrix, norms.matrix);
  publish(&result->b, norms.b);
}

template <class T>
void compute_residual(Stream stream, const ResidualProblem<T>& problem, ResidualNorms* norms) {
  int team = 1;
  while (team < warp_size && Offset{8} * team * problem.order <= problem.entries) team *= 2;
  const Grid grid{std::min(residual_blocks, pieces(Offset{problem.order} * team, residual_threads)), residual_threads};
  clear(stream, norms, 1);
  launch(stream, grid, norm_kernel<T>, problem.x, problem.order, norms);
  launch(stream, grid, residual_kernel<T>, problem, team, norms);
}

}  // namespace sluice::kernels::cuda
