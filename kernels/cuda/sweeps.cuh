// Triangular solves and products with one vector, for blocks large enough to take a thread block for every 32 rows.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

inline constexpr int sweep_threads = 256;

/// The matrix that a triangle is part of, in two blocks of columns.
template <class T>
struct Factor {
  View<const T> left;
  View<const T> right;
  Triangle triangle;

  SLUICE_ANYWHERE bool transposed() const { return triangle != Triangle::lower && triangle != Triangle::upper; }
  SLUICE_ANYWHERE bool forward() const { return triangle == Triangle::lower || triangle == Triangle::upper_transposed; }
  SLUICE_ANYWHERE bool unit() const { return triangle == Triangle::lower || triangle == Triangle::lower_transposed; }

  /// What unknown `in` is multiplied by in the equation for `out`.
  __device__ T operator()(Index out, Index in) const {
    const Index i = transposed() ? in : out;
    const Index j = transposed() ? out : in;
    return *(j < left.cols ? &left(i, j) : &right(i, j - left.cols));
  }
  __device__ T inverse_of_diagonal(Index i) const { return unit() ? one<T>() : reciprocal((*this)(i, i)); }
};

struct Range {
  Index begin = 0;
  Index end = 0;

  SLUICE_ANYWHERE Index size() const { return end - begin; }
  SLUICE_ANYWHERE Index chunks() const { return pieces(size(), warp_size); }
  /// The 32 or fewer indices whose turn is the k-th, in a sweep forward or backward.
  __device__ Range chunk(Index k, bool forward) const {
    const Index first = begin + (forward ? k : chunks() - 1 - k) * warp_size;
    return {first, min(first + warp_size, end)};
  }
};

/// Subtracts from the rows `out` of `outputs` the factor times the rows `in` of `inputs`. If `triangular`, it then
/// solves for them with the factor's triangle over `out`.
template <class T>
struct Sweep {
  Factor<T> factor;
  Range out;
  Range in;
  bool triangular;
  T* outputs;
  const T* inputs;
};

/// Reads what another thread block has just written, past this one's cache.
template <class T>
__device__ T load_fresh(const T* place) {
  if constexpr (is_complex<T>) {
    return {load_fresh(&place->re), load_fresh(&place->im)};
  } else {
    return *static_cast<const volatile T*>(place);
  }
}

/// Each lane's row of a 32 x 32 block of the factor, loaded before its inputs are there.
template <class T>
struct RowsInRegisters {
  T row[warp_size];

  __device__ RowsInRegisters(const Factor<T>& factor, Range out, Range in) {
#pragma unroll
    for (int j = 0; j < warp_size; ++j) {
      row[j] = lane() < out.size() && j < in.size() ? factor(out.begin + lane(), in.begin + j) : T{};
    }
  }

  /// Lane j holds input j.
  __device__ T times(T input) const {
    T sums[4] = {};
#pragma unroll
    for (int j = 0; j < warp_size; ++j) sums[j % 4] += row[j] * shuffle(input, j);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

/// Does the chunk of a sweep whose turn is the k-th. `solved` counts the chunks that are finished. A block waits only
/// for blocks with lower numbers, which the GPU starts first.
template <class T>
__device__ void sweep_chunk(const Sweep<T>& sweep, Index k, Index* solved) {
  __shared__ T partial[sweep_threads / warp_size][warp_size];
  __shared__ T diagonal[warp_size][warp_size + 1];
  const Factor<T>& factor = sweep.factor;
  const Range out = sweep.out.chunk(k, factor.forward());
  const bool has_row = lane() < out.size();
  T value{};
  T inverse = one<T>();
  if (has_row && warp() == 0) value = sweep.outputs[out.begin + lane()];
  if (has_row && sweep.triangular) {
    if (warp() == 0) inverse = factor.inverse_of_diagonal(out.begin + lane());
    for (int j = warp(); j < out.size(); j += warps()) diagonal[j][lane()] = factor(out.begin + lane(), out.begin + j);
  }

  T sum{};
  const Index known = sweep.in.chunks();
  for (Index c = warp(); c < known + (sweep.triangular ? k : 0); c += warps()) {
    const Range in = c < known ? sweep.in.chunk(c, true) : sweep.out.chunk(c - known, factor.forward());
    const RowsInRegisters<T> rows(factor, out, in);
    if (c >= known) {
      while (load_fresh(solved) <= c - known) continue;
      __threadfence();
    }
    const T* vector = c < known ? sweep.inputs : sweep.outputs;
    sum += rows.times(lane() < in.size() ? load_fresh(vector + in.begin + lane()) : T{});
  }
  partial[warp()][lane()] = sum;
  __syncthreads();
  if (warp() != 0) return;

  for (int w = 0; w < sweep_threads / warp_size; ++w) value -= partial[w][lane()];
  if (sweep.triangular) {
#pragma unroll 8
    for (int step = 0; step < out.size(); ++step) {
      const int j = factor.forward() ? step : out.size() - 1 - step;
      const bool later = has_row && (factor.forward() ? lane() > j : lane() < j);
      const T weight = later ? diagonal[j][lane()] : T{};
      value -= weight * shuffle(value * inverse, j);
    }
  }
  if (has_row) sweep.outputs[out.begin + lane()] = value * inverse;
  if (!sweep.triangular) return;
  __threadfence();
  __syncwarp();
  if (lane() == 0) *static_cast<volatile Index*>(solved) = k + 1;
}

/// A layer for each column of the vectors.
template <class T>
__global__ void __launch_bounds__(sweep_threads)
    sweep_kernel(Sweep<T> sweep, Offset output_stride, Offset input_stride, Index* counters) {
  sweep.outputs += layer() * output_stride;
  sweep.inputs += layer() * input_stride;
  sweep_chunk(sweep, block(), counters + layer());
}

template <class T>
void solve_vectors(Stream stream, Triangle triangle, View<const T> lu, View<T> b, Index* counters) {
  const Sweep<T> sweep{{lu, {}, triangle}, {0, b.rows}, {}, true, b.data, b.data};
  clear(stream, counters, b.cols);
  launch(stream, {sweep.out.chunks(), sweep_threads, 0, b.cols}, sweep_kernel<T>, sweep, b.stride, b.stride, counters);
}

template <class T>
void subtract_from_vectors(Stream stream, bool transposed, View<const T> a, View<const T> b, View<T> c) {
  const Factor<T> factor{a, {}, transposed ? Triangle::upper_transposed : Triangle::lower};
  const Sweep<T> sweep{factor, {0, c.rows}, {0, b.rows}, false, c.data, b.data};
  launch(stream, {sweep.out.chunks(), sweep_threads, 0, c.cols}, sweep_kernel<T>, sweep, c.stride, b.stride, nullptr);
}

}  // namespace sluice::kernels::cuda
