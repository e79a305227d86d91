// Triangular solves and products with one vector, for blocks large enough to take a thread block for every 32 rows.
//
// A solve is a chain through all of its thread blocks, so its time is the latency of handing on 32 unknowns.
#pragma once

#include "cuda/mailbox.cuh"
#include "cuda/vectors.cuh"

namespace sluice::kernels::cuda {

/// As many as have registers for a block of the factor each.
template <class T>
inline constexpr int most_sweep_threads = sizeof(T) > 8 ? 256 : 512;

/// For rows with this many known inputs. More warps shorten their product, but leave room for fewer thread blocks.
template <class T>
Grid sweep_grid(Offset blocks, Index known, Index columns) {
  return {blocks, known > 1024 && blocks < 256 ? most_sweep_threads<T> : 256, 0, columns};
}

/// The matrix that a triangle is part of, in blocks of columns.
template <class T>
struct ManyStrips {
  ShortList<FactorStrip<T>> list;

  __device__ FactorStrip<T> holding(Index col) const {
    int found = 0;
    for (int step = list.capacity / 2; step > 0; step /= 2) {
      if (found + step < list.size && list.items[found + step].first_col <= col) found += step;
    }
    return list.items[found];
  }
};

/// Subtracts from the rows `out` of `outputs` the factor times the rows `in` of `inputs`. With a mailbox, which holds
/// a zero for each of those rows, it then solves for them with the factor's triangle over `out`.
template <class T>
struct Sweep {
  Triangle triangle;
  Range out;
  Range in;
  T* outputs;
  const T* inputs;
  T* mailbox;
};

/// The two sweeps over a front's work vector: the solve for its pivot rows, or without a mailbox its border's update.
template <class T>
SLUICE_ANYWHERE Sweep<T> front_sweep(Triangle triangle, Index pivots, Index order, T* work, T* mailbox) {
  const Range border{pivots, order};
  if (mailbox == nullptr) return {triangle, border, {0, pivots}, work, work, nullptr};
  return {triangle, {0, pivots}, is_forward(triangle) ? Range{} : border, work, work, mailbox};
}

/// Each lane's row of a 32 x 32 block of the factor, loaded before its inputs are there.
template <class T>
struct RowsInRegisters {
  T row[warp_size];

  __device__ void load(const ManyStrips<T>& factor, bool transposed, Range out, Range in) {
#pragma unroll
    for (int j = 0; j < warp_size; ++j) row[j] = {};
    const Index mine = out.begin + lane();
    for (int done = 0; done < in.size() && mine < out.end;) {
      const FactorStrip<T> strip = factor.holding(transposed ? mine : in.begin + done);
      const Index skipped = strip.first_col;
      const Index top = (transposed ? in.begin : mine) - strip.first_row;
      const T* first = &strip.block(top, (transposed ? mine : in.begin) - skipped);
      const Offset step = transposed ? 1 : strip.block.stride;
      const int end = transposed ? in.size() : min(in.size(), skipped + strip.block.cols - in.begin);
      const int begin = top >= 0 ? done : transposed ? -top : end;  // a symmetric front has no rows above a strip
#pragma unroll
      for (int j = 0; j < warp_size; ++j) {
        if (j >= begin && j < end) row[j] = first[j * step];
      }
      done = end;
    }
  }

  __device__ T subtracted_from(T sum, const T (&inputs)[warp_size]) const {
    T sums[4] = {sum};
#pragma unroll
    for (int j = 0; j < warp_size; ++j) sums[j % 4] = minus_product(sums[j % 4], row[j], inputs[j]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Of a diagonal block, keeps the strict triangle, divided by the diagonal. Returns the row's divisor, inverted.
  __device__ T keep_triangle(Triangle triangle, int size) {
    T diagonal = one<T>();
#pragma unroll
    for (int j = 0; j < warp_size; ++j) {
      if (j == lane() && j < size && !is_lower(triangle)) diagonal = row[j];
    }
    const T inverse = reciprocal(diagonal);
#pragma unroll
    for (int j = 0; j < warp_size; ++j)
      row[j] = (is_forward(triangle) ? j < lane() : j > lane()) ? row[j] * inverse : T{};
    return inverse;
  }

  __device__ T substitute(T value, bool forward) const {
    if (forward) {
#pragma unroll
      for (int j = 0; j < warp_size - 1; ++j) value = minus_product(value, row[j], shuffle(value, j));
    } else {
#pragma unroll
      for (int j = warp_size - 1; j > 0; --j) value = minus_product(value, row[j], shuffle(value, j));
    }
    return value;
  }
};

/// Does the chunk of a sweep whose turn is the k-th. In a solve, the first warp keeps the diagonal block while the
/// others multiply. A thread block waits only for those with earlier turns.
template <class T>
__device__ void sweep_chunk(const ManyStrips<T>& factor, const Sweep<T>& sweep, Index k) {
  __shared__ __align__(16) T partial[most_sweep_threads<T> / warp_size][warp_size];
  const bool forward = is_forward(sweep.triangle);
  const bool solves = sweep.mailbox != nullptr;
  const bool on_diagonal = solves && warp() == 0;
  const Range out = sweep.out.chunk(k, forward);
  const bool has_row = lane() < out.size();
  T value = has_row && warp() == 0 ? sweep.outputs[out.begin + lane()] : T{};

  RowsInRegisters<T> rows;
  T sum{};
  T inverse = one<T>();
  const Index known = sweep.in.chunks();
  const Index last = known + (solves ? k : 0);
  const int multipliers = warps() - (solves ? 1 : 0);
  for (Index c = on_diagonal ? last : warp() % multipliers; c < last + (on_diagonal ? 1 : 0); c += multipliers) {
    const Range in = c < known ? sweep.in.chunk(c, true) : sweep.out.chunk(c - known, forward);
    T input = lane() < in.size() && c < known ? sweep.inputs[in.begin + lane()] : T{};
    rows.load(factor, is_transposed(sweep.triangle), out, in);
    if (on_diagonal) {
      inverse = rows.keep_triangle(sweep.triangle, out.size());
      break;
    }

    while (lane() < in.size() && c >= known && !collect(sweep.mailbox + in.begin + lane(), input)) {
      if (last - c > 3) __nanosleep(1000);  // leaves the mailbox to those whose turn is near
    }
    partial[warp()][lane()] = input;  // all lanes read it from there, which is quicker than 32 shuffles
    __syncwarp();
    sum = rows.subtracted_from(sum, partial[warp()]);
    __syncwarp();
  }
  partial[warp()][lane()] = sum;
  __syncthreads();
  if (warp() != 0) return;

  T sums[4] = {};
#pragma unroll
  for (int w = 0; w < most_sweep_threads<T> / warp_size; ++w) sums[w % 4] += w < warps() ? partial[w][lane()] : T{};
  value += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  if (solves) value = rows.substitute(value * inverse, forward);
  if (has_row && solves) post(sweep.mailbox + out.begin + lane(), value);
  if (has_row) sweep.outputs[out.begin + lane()] = value;
}

/// Which chunk of which column of the vectors a thread block takes, in a grid with a layer for each column.
struct SweepJob {
  Index chunk;
  Index column;

  /// The blocks of a solve wait for each other, and take turns from the end of its mailbox, which has `rows` rows.
  template <class T>
  __device__ static SweepJob take(T* mailbox, Offset rows) {
    if (mailbox == nullptr) return {block(), layer()};
    const auto columns = static_cast<Index>(gridDim.y);
    const Index turn = take_turn(reinterpret_cast<Index*>(mailbox + rows * columns));
    return {turn / columns, turn % columns};
  }
};

template <class T>
__global__ void __launch_bounds__(most_sweep_threads<T>, 1)
    sweep_kernel(const __grid_constant__ ManyStrips<T> factor, Sweep<T> sweep, Offset output_stride,
                 Offset input_stride) {
  const SweepJob job = SweepJob::take(sweep.mailbox, sweep.out.size());
  sweep.outputs += job.column * output_stride;
  sweep.inputs += job.column * input_stride;
  if (sweep.mailbox != nullptr) sweep.mailbox += Offset{job.column} * sweep.out.size();
  sweep_chunk(factor, sweep, job.chunk);
}

/// A thread for each pivot, and a layer for each column.
template <class T>
__global__ void divide_kernel(const __grid_constant__ ManyStrips<T> factor, Symmetry symmetry, View<T> y) {
  const auto k = static_cast<Index>(grid_thread());
  const FactorStrip<T> strip = factor.holding(k);
  const View<const T> square =
      strip.block.block(strip.first_col - strip.first_row, 0, strip.block.cols, strip.block.cols);
  divide_row<T>({square, symmetry}, k - strip.first_col, y.column(layer()) + strip.first_col);
}

template <class T>
void divide_vectors(Stream stream, const ManyStrips<T>& factor, Symmetry symmetry, View<T> y) {
  launch(stream, {pieces(y.rows, 128), 128, 0, y.cols}, divide_kernel<T>, factor, symmetry, y);
}

template <class T>
void solve_vectors(Stream stream, Triangle triangle, Symmetry symmetry, const ManyStrips<T>& factor, Index pivots,
                   View<T> work, T* mailbox) {
  const auto run = [&](T* box) {
    const Sweep<T> sweep = front_sweep(triangle, pivots, work.rows, work.data, box);
    launch(stream, sweep_grid<T>(sweep.out.chunks(), sweep.in.size(), work.cols), sweep_kernel<T>, factor, sweep,
           work.stride, work.stride);
  };
  clear(stream, mailbox, mailbox_size(Offset{pivots} * work.cols));
  run(mailbox);
  if (!is_forward(triangle)) return;
  run(nullptr);
  if (symmetry != Symmetry::general) divide_vectors(stream, factor, symmetry, work.row_range(0, pivots));
}

template <class T>
void subtract_from_vectors(Stream stream, bool transposed, View<const T> a, View<const T> b, View<T> c) {
  const Triangle orientation = transposed ? Triangle::upper_transposed : Triangle::lower;
  const Sweep<T> sweep{orientation, {0, c.rows}, {0, b.rows}, c.data, b.data, nullptr};
  launch(stream, sweep_grid<T>(sweep.out.chunks(), b.rows, c.cols), sweep_kernel<T>, ManyStrips<T>{{1, {{a, 0}}}},
         sweep, c.stride, b.stride);
}

}  // namespace sluice::kernels::cuda
