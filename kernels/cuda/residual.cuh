// The residual and its norms. A few neighbouring lanes share a row, and a whole thread block takes over a long one.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

inline constexpr int residual_threads = 256;
inline constexpr Offset residual_blocks = 2048;
inline constexpr Offset long_row = 64;  ///< In entries for each lane that shares it.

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

__device__ inline void raise_to_quotient(double& largest, double value, double divisor) {
  if (value > largest * divisor) raise(largest, value / divisor);
}

/// Raises a maximum in global memory to the warp's. Numbers that are not negative order as their bits do.
__device__ inline void publish(double* largest, double value) {
  for (int step = warp_size / 2; step > 0; step /= 2) value = fmax(value, shuffle(value, lane() ^ step));
  if (lane() != 0 || value <= *static_cast<volatile double*>(largest)) return;
  atomicMax(reinterpret_cast<unsigned long long*>(largest),
            static_cast<unsigned long long>(__double_as_longlong(value)));
}

/// The sums over some entries of a row.
template <class T>
struct RowShare {
  Wide<T> total;
  double products;
  double matrix;

  __device__ void operator+=(const RowShare& other) {
    total += other.total;
    products += other.products;
    matrix += other.matrix;
  }
};

/// The share of this warp in the row from `begin` to `end`, on which `team` threads work. All lanes must call this.
template <class T>
__device__ RowShare<T> share_of_row(const ResidualProblem<T>& problem, Offset begin, Offset end, int team) {
  CompensatedSum<Wide<T>> sum;
  RowShare<T> share{};
#pragma unroll 4
  for (Offset e = begin + (thread() & (team - 1)); e < end; e += team) {
    const Wide<T> term = widen(problem.values[e]) * widen(problem.x[problem.cols[e]]);
    sum.add(term);
    share.products += modulus(term);
    share.matrix += modulus(problem.values[e]);
  }
  share.total = sum.value();
  for (int step = min(team, warp_size) / 2; step > 0; step /= 2) {
    const int other = lane() ^ step;
    share += {shuffle(share.total, other), shuffle(share.products, other), shuffle(share.matrix, other)};
  }
  return share;
}

template <class T>
__device__ void finish_row(const ResidualProblem<T>& problem, Offset i, const RowShare<T>& all, ResidualNorms& norms) {
  const Wide<T> residual = widen(problem.b[i]) - all.total;
  const RowSums row{modulus(residual), all.products, all.matrix, modulus(problem.b[i]),
                    problem.starts[i + 1] - problem.starts[i]};
  // After a step of refinement, a row that has only rounding errors left asks for no correction. Near a singular matrix
  // that would be large, and its own errors would spoil the other rows, which the host would mend column by column.
  constexpr double rounding = sizeof(Real<T>) == sizeof(double) ? 0x1p-49 : 0x1p-20;
  const double error = row_error<T>(row);
  problem.r[i] = problem.last_x != nullptr && error <= rounding ? T{} : narrow<T>(residual);
  raise(norms.componentwise, error);
  raise(norms.residual, row.residual);
  raise(norms.matrix, row.matrix);
  raise(norms.x, modulus(problem.x[i]));
  raise(norms.b, row.b);
  raise_to_quotient(norms.residual_by_row, row.residual, row.matrix);
  raise_to_quotient(norms.b_by_row, row.b, row.matrix);
  raise_to_quotient(norms.products_by_row, row.products, row.matrix);
  if (problem.last_x != nullptr) raise(norms.step, modulus(widen(problem.x[i]) - widen(problem.last_x[i])));
}

template <class T>
__device__ void do_long_row(const ResidualProblem<T>& problem, Offset i, ResidualNorms& norms) {
  __shared__ RowShare<T> of_warp[residual_threads / warp_size];
  RowShare<T> share = share_of_row(problem, problem.starts[i], problem.starts[i + 1], residual_threads);
  if (lane() == 0) of_warp[warp()] = share;
  __syncthreads();
  if (thread() == 0) {
    for (int w = 1; w < warps(); ++w) share += of_warp[w];
    finish_row(problem, i, share, norms);
  }
  __syncthreads();
}

/// The thread blocks of a layer take the same rows for one column each, and so share those rows in the cache. A team
/// sums `rounds` rows, and then as many of its lanes finish one each.
template <class T>
__global__ void __launch_bounds__(residual_threads)
    residual_kernel(ResidualProblem<T> all, int team, int rounds, ResidualNorms* results) {
  __shared__ unsigned long_rows[residual_threads / warp_size];  // a bit for each lane that is to finish one
  ResidualNorms norms;
  const ResidualProblem<T> problem = all.column(block());
  ResidualNorms* const result = results + block();
  const int teams = residual_threads / team;
  const auto row_of = [&](int finisher) { return finisher % team * teams + finisher / team; };
  const int member = thread() % team;
  for (Offset first = Offset{layer()} * teams * rounds; first < problem.order; first += gridDim.y * teams * rounds) {
    const Offset i = first + row_of(thread());
    const bool has_row = member < rounds && i < problem.order;
    const Offset begin = has_row ? problem.starts[i] : 0;
    const Offset size = has_row ? problem.starts[i + 1] - begin : 0;
    const bool is_long = size > long_row * team;
    const unsigned votes = __ballot_sync(all_lanes, is_long);
    if (lane() == 0) long_rows[warp()] = votes;
    RowShare<T> own{};
    for (int round = 0; round < rounds; ++round) {
      const Offset from = shuffle(begin, lane() - member + round);
      const int length = shuffle(is_long ? 0 : static_cast<int>(size), lane() - member + round);
      const RowShare<T> share = share_of_row(problem, from, from + length, team);
      if (member == round) own = share;
    }
    if (has_row && !is_long) finish_row(problem, i, own, norms);
    __syncthreads();
    for (int w = 0; w < warps(); ++w) {
      for (unsigned rest = long_rows[w]; rest != 0; rest &= rest - 1)
        do_long_row(problem, first + row_of(w * warp_size + __ffs(static_cast<int>(rest)) - 1), norms);
    }
    __syncthreads();
  }
  publish(&result->componentwise, norms.componentwise);
  publish(&result->residual, norms.residual);
  publish(&result->matrix, norms.matrix);
  publish(&result->x, norms.x);
  publish(&result->b, norms.b);
  publish(&result->residual_by_row, norms.residual_by_row);
  publish(&result->b_by_row, norms.b_by_row);
  publish(&result->products_by_row, norms.products_by_row);
  publish(&result->step, norms.step);
}

template <class T>
void compute_residual(Stream stream, const ResidualProblem<T>& problem, ResidualNorms* norms) {
  int team = 1;
  // A small problem has lanes to spare, with which its longer rows take less time.
  const Offset lanes = std::max(problem.entries / 8, Offset{128} << 10);
  while (team < warp_size && Offset{team} * problem.order <= lanes) team *= 2;
  const int rounds =
      static_cast<int>(std::clamp<Offset>(Offset{problem.order} * problem.columns * team >> 19, 1, team));
  const Offset layers =
      std::clamp<Offset>(pieces(Offset{problem.order} * team, residual_threads * rounds), 1, residual_blocks);
  clear(stream, norms, problem.columns);
  launch(stream, {problem.columns, residual_threads, 0, static_cast<int>(layers)}, residual_kernel<T>, problem, team,
         rounds, norms);
}

}  // namespace sluice::kernels::cuda
