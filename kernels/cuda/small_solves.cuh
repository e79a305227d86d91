// The triangular solves of small fronts, whose work vectors fit in shared memory. A front waits only for those of
// thread blocks with earlier turns, and meanwhile has its factors fetched.
#pragma once

#include "cuda/solve_site.cuh"
#include "cuda/sweeps.cuh"

namespace sluice::kernels::cuda {

inline constexpr int crew_threads = SmallFronts::crew_size * warp_size;
inline constexpr int warp_room = 4 * warp_size;  ///< In shared memory: the work vector, and a partial sum a thread.

/// What the unknowns from some one on are multiplied by in one equation.
template <class T>
struct Weights {
  const T* first;
  int step;

  __device__ T operator[](int k) const { return first[k * step]; }
};

/// A small front's panel, which its upper block follows.
template <class T>
struct SmallFactor {
  const T* data;
  int order;
  int width;
  Triangle triangle;

  /// Of equation `out`, from unknown `in` on. They must not reach across `width`.
  __device__ Weights<T> weights(int out, int in) const {
    const bool transposed = is_transposed(triangle);
    const int i = transposed ? in : out;
    const int j = transposed ? out : in;
    return {data + i + (j < width ? j * order : (order + j - width) * width), transposed  ? 1
                                                                              : j < width ? order
                                                                                          : width};
  }

  /// Starts to fetch it, so that the many short steps of a solve wait for the cache and not for memory. With U come
  /// only the panel's top rows.
  __device__ void prefetch_by(Team team) const {
    constexpr int line = 128 / sizeof(T);
    const int begin = is_lower(triangle) ? 0 : order * width;
    const int end = is_lower(triangle) ? order * width : (2 * order - width) * width;
    for (int e = begin + team.member() * line; e < end; e += team.size() * line) prefetch(data + e);
    for (int j = team.member(); j < width && !is_lower(triangle); j += team.size()) {
      for (int i = 0; i <= j; i += line) prefetch(data + i + j * order);
    }
  }
};

/// Takes from `sum` the product of the equations `out` with a warp's share of the unknowns `in`. Lane i gets equation
/// i. With few equations, the lanes that would idle take other unknowns.
template <class T>
__device__ T subtract_share(T sum, const SmallFactor<T>& factor, Range out, Range in, const T* work, int share,
                            int shares) {
  constexpr int depth = sizeof(T) > 8 ? 4 : 8;
  const int height_bits = out.size() > 16 ? 5 : out.size() > 8 ? 4 : 3;
  const int row = lane() & ((1 << height_bits) - 1);
  const int step = (warp_size >> height_bits) * shares;
  const int first = in.begin + ((share * warp_size + lane()) >> height_bits);
  Weights<T> weights = factor.weights(out.begin + row, in.begin);
  weights = {weights.first + (first - in.begin) * weights.step, weights.step * step};
  T part{};
#pragma unroll 1
  for (int k = first; k < in.end && row < out.size(); k += depth * step, weights.first += depth * weights.step) {
    T loaded[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) loaded[d] = k + d * step < in.end ? weights[d] : T{};
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (k + d * step < in.end) part = minus_product(part, loaded[d], work[k + d * step]);
    }
  }
  for (int distance = 1 << height_bits; distance < warp_size; distance *= 2) part += shuffle(part, lane() ^ distance);
  return sum + part;
}

/// A warp's solve with the factor's triangle over `out`. Lane i brings and gets row i.
template <bool Forward, class T>
__device__ T substitute(const SmallFactor<T>& factor, Range out, T value) {
  constexpr int depth = sizeof(T) > 8 ? 4 : 8;
  const bool has_row = lane() < out.size();
  const Weights<T> weights = factor.weights(out.begin + lane(), out.begin);
  const T inverse = has_row && !is_lower(factor.triangle) ? reciprocal(weights[lane()]) : one<T>();
  const int own_step = !has_row ? 0 : Forward ? lane() : out.size() - 1 - lane();
  const auto column = [&](int step) { return Forward ? step : out.size() - 1 - step; };
  value = value * inverse;
#pragma unroll 1
  for (int first = 0; first < out.size() - 1; first += depth) {
    T loaded[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) loaded[d] = first + d < own_step ? weights[column(first + d)] : T{};
#pragma unroll
    for (int d = 0; d < depth; ++d)
      value = minus_product(value, loaded[d] * inverse, shuffle(value, column(first + d) & (warp_size - 1)));
  }
  return value;
}

/// Solves for the pivot rows of a work vector in shared memory.
template <bool Forward, class T>
__device__ void solve_pivot_rows(Team team, const SmallFactor<T>& factor, Index pivots, T* work) {
  T* partial = work + factor.order;
  const Range all{0, pivots};
  for (Index k = 0; k < all.chunks(); ++k) {
    const Range out = all.chunk(k, Forward);
    const auto subtract = [&](T sum, Range in) {
      return in.size() > 0 ? subtract_share(sum, factor, out, in, work, team.warp(), team.warps()) : sum;
    };
    partial[team.member()] = Forward ? subtract({}, {0, out.begin})
                                     : subtract(subtract({}, {out.end, factor.width}), {factor.width, factor.order});
    team.sync();
    if (team.warp() == 0) {
      T value = lane() < out.size() ? work[out.begin + lane()] : T{};
      for (int w = 0; w < team.warps(); ++w) value += partial[w * warp_size + lane()];
      value = substitute<Forward>(factor, out, value);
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
__device__ void solve_forward(const SolveSite<T>& site, const SmallFactor<T>& factor, Signals signals, T* work) {
  const Team team = site.team;
  const Index pivots = site.front.pivots;
  site.load_own(work);
  for (Index c = team.member(); c < site.front.children; c += team.size()) signals.await(site.child(c).front);
  site.add_children(work);
  team.sync();
  solve_pivot_rows<true>(team, factor, pivots, work);
  T* const result = site.work();
  for (Index i = team.member(); i < pivots; i += team.size()) result[i] = work[i];
  const Range border{pivots, factor.order};
  for (Index k = team.warp(); k < border.chunks(); k += team.warps()) {
    const Range out = border.chunk(k, true);
    const T sum = subtract_share(T{}, factor, out, {0, pivots}, work, 0, 1);
    if (lane() < out.size()) result[out.begin + lane()] = work[out.begin + lane()] + sum;
  }
}

template <class T>
__device__ void solve_backward(const SolveSite<T>& site, const SmallFactor<T>& factor, Signals signals, T* work) {
  const Team team = site.team;
  const Index pivots = site.front.pivots;
  T* const result = site.work();
  for (Index i = team.member(); i < pivots; i += team.size()) work[i] = result[i];
  if (team.member() == 0) signals.await(site.front.parent);
  team.sync();
  for (Index i = pivots + team.member(); i < factor.order; i += team.size()) work[i] = result[i];
  team.sync();
  solve_pivot_rows<false>(team, factor, pivots, work);
  for (Index i = team.member(); i < pivots; i += team.size()) result[i] = work[i];
  site.send(work);
}

/// Neighbouring turns take the right-hand sides of one crew, and so share its factors in the cache.
template <class T, bool Forward>
__global__ void __launch_bounds__(crew_threads, sizeof(T) > 8 ? 3 : 4)
    small_solve_kernel(const __grid_constant__ SolvePass<T> pass, SmallFronts small, const Index* crew_starts,
                       const __grid_constant__ ShortList<const T*> factors, Index* flags) {
  const Index job = take_turn(flags + Offset{small.end - small.begin} * pass.columns);
  const Index turn = job / pass.columns;
  const Index column = job % pass.columns;
  const Index crew = small.first_crew + (Forward ? turn : small.crews - 1 - turn);
  const Range members{crew_starts[crew], crew_starts[crew + 1]};
  const Index f = min(members.begin + warp(), members.end - 1);
  const SolveFront& front = pass.fronts[f];
  const Team team{solve_class(front.pivots, front.order) != SolveClass::warp};
  if (!team.whole_block && warp() >= members.size()) return;

  const SolveSite<T> site{pass, front, column, team};
  const SmallFactor<T> factor{factors.items[front.level - small.first_level] + front.factors, front.order,
                              front.panel_width, pass.triangle};
  const Signals signals{{small.begin, small.end}, flags + Offset{column} * (small.end - small.begin)};
  T* work = shared_memory<T>() + (team.whole_block ? 0 : warp() * warp_room);
  factor.prefetch_by(team);
  Forward ? solve_forward(site, factor, signals, work) : solve_backward(site, factor, signals, work);
  if (Forward || front.children > 0) signals.give(team, f);
  if (Forward && pass.symmetry != Symmetry::general)
    site.divide(factor.data, site.work());  // the parent needs none of it
}

template <class T>
void solve_small_fronts(Stream stream, const SolvePass<T>& pass, const SmallFronts& small, const Index* crew_starts,
                        const ShortList<const T*>& factors, Index* flags) {
  const std::size_t room = std::max(small.largest_order + crew_threads, SmallFronts::crew_size * warp_room);
  clear(stream, flags, Offset{small.end - small.begin} * pass.columns + 1);
  launch(stream, {Offset{small.crews} * pass.columns, crew_threads, room * sizeof(T)},
         is_forward(pass.triangle) ? small_solve_kernel<T, true> : small_solve_kernel<T, false>, pass, small,
         crew_starts, factors, flags);
}

}  // namespace sluice::kernels::cuda
