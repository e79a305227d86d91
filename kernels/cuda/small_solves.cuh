// The triangular solves of small fronts, whose work vectors fit in shared memory. A front waits only for those of
// thread blocks with lower numbers, which the GPU starts first, and meanwhile has its factors fetched.
#pragma once

#include "cuda/solve_site.cuh"

namespace sluice::kernels::cuda {

inline constexpr int crew_threads = SmallFronts::crew_size * warp_size;
inline constexpr int warp_room = 4 * warp_size;  ///< In shared memory: the work vector, and a partial sum a thread.

/// Starts to fetch the factors, so that the many short steps of a solve wait for the cache and not for memory.
template <class T>
__device__ void prefetch_factor(Team team, const Factor<T>& factor) {
  constexpr int line = 128 / sizeof(T);
  const View<const T>& panel = factor.left;
  const int lines = pieces(is_unit(factor.triangle) ? panel.rows : panel.cols, line);
  for (int e = team.member(); e < lines * panel.cols; e += team.size()) prefetch(&panel(e % lines * line, e / lines));
  const int upper = is_unit(factor.triangle) ? 0 : factor.right.rows * factor.right.cols;
  for (int e = team.member() * line; e < upper; e += team.size() * line) prefetch(factor.right.data + e);
}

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
    for (int d = 0; d < depth; ++d)
      value = minus_product(value, weights[d], shuffle(value * inverse, column(first + d) & (warp_size - 1)));
  }
  return value * inverse;
}

/// Solves for the pivot rows of a work vector in shared memory.
template <class T>
__device__ void solve_pivot_rows(Team team, const Factor<T>& factor, Index pivots, Index order, T* work) {
  T* partial = work + order;
  const Range all{0, pivots};
  for (Index k = 0; k < all.chunks(); ++k) {
    const Range out = all.chunk(k, factor.forward());
    const Range in = factor.forward() ? Range{0, out.begin} : Range{out.end, order};
    partial[team.member()] = warp_product(factor, out, in, work, team.warp(), team.warps());
    team.sync();
    if (team.warp() == 0) {
      T value = lane() < out.size() ? work[out.begin + lane()] : T{};
      for (int w = 0; w < team.warps(); ++w) value -= partial[w * warp_size + lane()];
      value = warp_solve(factor, out, value);
      if (lane() < out.size()) work[out.begin + lane()] = value;
    }
    team.sync();
  }
}

/// The flags with which the fronts of one launch say that they are done with one right-hand side.
struct Signals {
  Range fronts;
  Index* flags;

  __device__ void await(Index front) const {
    while (fronts.holds(front) && !is_raised(flags + (front - fronts.begin))) __nanosleep(100);
  }
  __device__ void give(Team team, Index front) const {
    team.sync();
    if (team.member() == 0) raise_flag(flags + (front - fronts.begin));
  }
};

template <class T>
__device__ void solve_forward(const SolveSite<T>& site, Signals signals, T* work) {
  const Team team = site.team;
  const Index pivots = site.front.pivots;
  site.load_own(work);
  for (Index c = team.member(); c < site.front.children; c += team.size()) signals.await(site.child(c).front);
  site.add_children(work);
  team.sync();
  solve_pivot_rows(team, site.factor(), pivots, site.front.order, work);
  for (Index i = team.member(); i < pivots; i += team.size()) site.work()[i] = work[i];
  const Range border{pivots, site.front.order};
  for (Index k = team.warp(); k < border.chunks(); k += team.warps()) {
    const Range out = border.chunk(k, true);
    const T sum = warp_product(site.factor(), out, {0, pivots}, work, 0, 1);
    if (lane() < out.size()) site.work()[out.begin + lane()] = work[out.begin + lane()] - sum;
  }
}

template <class T>
__device__ void solve_backward(const SolveSite<T>& site, Signals signals, T* work) {
  const Team team = site.team;
  if (team.member() == 0) signals.await(site.front.parent);
  team.sync();
  for (Index i = team.member(); i < site.front.order; i += team.size()) work[i] = site.work()[i];
  team.sync();
  solve_pivot_rows(team, site.factor(), site.front.pivots, site.front.order, work);
  for (Index i = team.member(); i < site.front.pivots; i += team.size()) site.work()[i] = work[i];
  site.send(work);
}

/// Neighbouring thread blocks take the right-hand sides of one crew, and so share its factors in the cache.
template <class T, bool Forward>
__global__ void __launch_bounds__(crew_threads, sizeof(T) > 8 ? 3 : 5)
    small_solve_kernel(const __grid_constant__ SolvePass<T> pass, SmallFronts small, const Index* crew_starts,
                       const __grid_constant__ ShortList<const T*> factors, Index* flags) {
  const Index turn = block() / pass.columns;
  const Index column = block() % pass.columns;
  const Index crew = small.first_crew + (Forward ? turn : small.crews - 1 - turn);
  const Range members{crew_starts[crew], crew_starts[crew + 1]};
  const Index f = min(members.begin + warp(), members.end - 1);
  const SolveFront front = pass.fronts[f];
  const Team team{solve_class(front.pivots, front.order) != SolveClass::warp};
  if (!team.whole_block && warp() >= members.size()) return;

  const SolveSite<T> site{pass, front, factors.items[front.level - small.first_level], column, team};
  const Signals signals{{small.begin, small.end}, flags + Offset{column} * (small.end - small.begin)};
  T* work = shared_memory<T>() + (team.whole_block ? 0 : warp() * warp_room);
  prefetch_factor(team, site.factor());
  Forward ? solve_forward(site, signals, work) : solve_backward(site, signals, work);
  if (Forward || front.children > 0) signals.give(team, f);
}

template <class T>
void solve_small_fronts(Stream stream, const SolvePass<T>& pass, const SmallFronts& small, const Index* crew_starts,
                        const ShortList<const T*>& factors, Index* flags) {
  const std::size_t room = std::max(small.largest_order + crew_threads, SmallFronts::crew_size * warp_room);
  clear(stream, flags, Offset{small.end - small.begin} * pass.columns);
  launch(stream, {Offset{small.crews} * pass.columns, crew_threads, room * sizeof(T)},
         is_forward(pass.triangle) ? small_solve_kernel<T, true> : small_solve_kernel<T, false>, pass, small,
         crew_starts, factors, flags);
}

}  // namespace sluice::kernels::cuda
