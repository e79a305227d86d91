// One warp's job in the solve with a tree, for `Width` right-hand sides; see sluice/kernels/tree_solve.hpp.
#pragma once

#include "cuda/mailbox.cuh"

namespace sluice::kernels::cuda {

/// A warp's shared memory.
template <class T, int Width>
struct JobRoom {
  T triangle[warp_size * (warp_size - 1) / 2];  ///< Strict, and packed by columns.
  T inputs[Width][warp_size];

  __device__ T& weight(int out, int in) { return triangle[in * (2 * warp_size - 3 - in) / 2 + out - 1]; }
};

/// Lane k has the row whose turn in the pass is the k-th.
template <class T, int Width>
class JobSolver {
  static constexpr int span = sizeof(T) > 8 ? 16 : 32;  ///< The inputs whose weights the registers hold at a time.
  using Row = T[Width];

 public:
  __device__ JobSolver(const SolvePass<T>& pass, const T* const* storages, const SolveJob& job, Index first_column,
                       JobRoom<T, Width>& room)
      : pass_(pass),
        storages_(storages),
        job_(job),
        front_(pass.fronts[job.front]),
        first_column_(first_column),
        columns_(Width == 1 ? 1 : min(Width, pass.work.cols - first_column)),
        room_(room) {}

  __device__ void run() {
    const Index mine = row(lane());
    const Index target = lane() < size_ ? place_of(mine) : 0;
    T inverse = one<T>();
    Row value{};
    if (own_ > 0) {
      const SolveStrip strip = pass_.strips[job_.strip];
      const View<const T> factor = factor_in(strip);
      start_loading_triangle(factor);
      if (lane() < own_ && !is_lower(pass_.triangle)) inverse = reciprocal(factor(mine, mine));
      if (lane() < own_) forward_ ? take_from_b(mine, value) : take_from_y(factor, strip, mine, value);
    }
    if (forward_ && front_.first_inbox >= 0) add_inbox(mine, value);
    subtract_known(value);
    substitute(inverse, value);
#pragma unroll
    for (int c = 0; c < Width; ++c) {
      if (lane() < size_ && c < columns_) post(&pass_.work(target, first_column_ + c), value[c]);
    }
  }

 private:
  __device__ Index row(int turn) const { return forward_ ? job_.begin + turn : job_.end - 1 - turn; }
  __device__ View<const T> factor_in(const SolveStrip& strip) const {
    return {storages_[strip.storage] + strip.origin, front_.order, strip.end, strip.stride};
  }
  /// The row of the work vectors that takes, or has, the result for a row of the front.
  __device__ Index place_of(Index i) const {
    if (i >= front_.pivots) return pass_.links[front_.first_link + i - front_.pivots];
    return front_.first_unknown + i + (forward_ ? 0 : pass_.unknowns);
  }
  __device__ void await_row(Index place, unsigned pause, Row& values) const {
    await(&pass_.work(place, first_column_), pass_.work.stride, columns_, pause, values);
  }

  __device__ void start_loading_triangle(const View<const T>& factor) {
    const T* entry = &factor(row(lane()), row(0));
    const Offset step = forward_ ? factor.stride : -factor.stride;
#pragma unroll 2
    for (int k = 0; k < (transposed_ ? size_ : own_); ++k, entry += step) {
      const int out = transposed_ ? k : lane();
      const int in = transposed_ ? lane() : k;
      if (in < out && out < size_) start_copy(&room_.weight(out, in), entry, true);
    }
  }

  __device__ void take_from_b(Index i, Row& value) const {
    const Index source = pass_.numbering.order[front_.first_pivot + i];
#pragma unroll
    for (int c = 0; c < Width; ++c) {
      if (c < columns_) value[c] = pass_.numbering.convert(pass_.vectors(source, first_column_ + c), source);
    }
  }

  /// Takes the result of the forward pass, and divides it by D if there is one. No pair reaches across strips.
  __device__ void take_from_y(const View<const T>& factor, const SolveStrip& strip, Index i, Row& value) const {
    const T* y = &pass_.work(front_.first_unknown + i, first_column_);
    const Index width = strip.end - strip.begin;
    const BlockDiagonal<T> d{factor.block(strip.begin, strip.begin, width, width), pass_.symmetry};
    const bool divides = pass_.symmetry != Symmetry::general;
    const Index k = i - strip.begin;
    const Index other = divides ? d.partner(k) - k : 0;
    T weights[] = {one<T>(), T{}};  // of this row and of its partner
    if (divides && other == 0) weights[0] = quotient(one<T>(), d.square(k, k));
    if (other != 0) {
      const Index first = min(k, k + other);
      const PairInverse<T> pair(d.square(first, first), d.coupling(first + 1, first), d.square(first + 1, first + 1),
                                d.symmetry);
      weights[0] = other > 0 ? pair.top : pair.bottom;
      weights[1] = other > 0 ? pair.above : pair.below;
    }
#pragma unroll
    for (int c = 0; c < Width; ++c, y += pass_.work.stride) {
      if (c < columns_)
        value[c] = mirror_of(other == 0 ? weights[0] * *y : weights[0] * *y + weights[1] * y[other], d.symmetry);
    }
  }

  /// Adds the rows of the work vectors from `begin` to `end`, `step` apart.
  __device__ void add_rows(Index begin, Index end, int step, Row& sum) const {
    constexpr unsigned pause = 20;
    if constexpr (Width == 1) {
      for (T terms[4]; begin < end; begin += 4 * step) {
        await(&pass_.work(begin, first_column_), step, pieces(end - begin, step), pause, terms);
        sum[0] += (terms[0] + terms[1]) + (terms[2] + terms[3]);
      }
    } else {
      for (Row terms; begin < end; begin += step) {
        await_row(begin, pause, terms);
#pragma unroll
        for (int c = 0; c < Width; ++c) sum[c] += terms[c];
      }
    }
  }

  /// Adds what the children have left for row i. The whole warp takes a row that many of them reach.
  __device__ void add_inbox(Index i, Row& value) const {
    const Index* starts = pass_.inbox_starts + front_.first_inbox + i;
    const Range inbox = lane() < size_ ? Range{starts[0], starts[1]} : Range{};
    const bool crowded = inbox.size() > warp_size;
    add_rows(inbox.begin, crowded ? inbox.begin : inbox.end, 1, value);
    for (unsigned rest = __ballot_sync(all_lanes, crowded); rest != 0; rest &= rest - 1) {
      const int owner = __ffs(static_cast<int>(rest)) - 1;
      const Range all{shuffle(inbox.begin, owner), shuffle(inbox.end, owner)};
      Row share{};
      add_rows(all.begin + lane(), all.end, warp_size, share);
#pragma unroll
      for (int c = 0; c < Width; ++c) {
        for (int step = warp_size / 2; step > 0; step /= 2) share[c] += shuffle(share[c], lane() ^ step);
        if (lane() == owner) value[c] += share[c];
      }
    }
  }

  /// Subtracts the product with the unknowns of earlier jobs, in the order in which those arrive.
  __device__ void subtract_known(Row& value) {
    const Range known = forward_ ? Range{0, min(job_.begin, front_.pivots)} : Range{job_.end, front_.order};
    if (known.size() == 0) return;
    Row sums[4] = {};
    const int direction = forward_ ? 1 : -1;
    for (Index s = transposed_ ? job_.strip : forward_ ? front_.first_strip : front_.last_strip;; s += direction) {
      const SolveStrip strip = pass_.strips[s];
      const Range in = transposed_ ? known : Range{max(known.begin, strip.begin), min(known.end, strip.end)};
      transposed_ ? subtract_product<true>(factor_in(strip), in, sums)
                  : subtract_product<false>(factor_in(strip), in, sums);
      if (s == job_.strip) break;
    }
    const bool high = (lane() & 16) != 0;
    const bool odd = (lane() & 8) != 0;
    const auto add_across = [](bool second, T a, T b, int distance) {
      return (second ? b : a) + shuffle(second ? a : b, lane() ^ distance);
    };
#pragma unroll
    for (int c = 0; c < Width; ++c) {
      if (c >= columns_) continue;
      const T first = add_across(high, sums[0][c], sums[2][c], 16);
      const T sum = add_across(odd, first, add_across(high, sums[1][c], sums[3][c], 16), 8);
      value[c] += forward_ ? sum : shuffle(sum, (size_ - 1 - lane()) & (warp_size - 1));
    }
  }

  /// A lane takes every eighth row and every fourth input, so that the warp reads whole sectors of memory whether or
  /// not the factor is transposed. The weights are loaded before their inputs are awaited.
  template <bool Transposed>
  __device__ void subtract_product(const View<const T>& factor, Range all, Row (&sums)[4]) {
    const int first_row = lane() % 8;
    const int first_input = lane() / 8;
    const auto stride = static_cast<Index>(factor.stride);
    const Index out_step = Transposed ? stride : 1;
    const Index in_step = Transposed ? 1 : stride;
    const T* const corner = factor.data + Offset{job_.begin} * out_step;
    const Index step = forward_ ? span : -span;
    Index begin = all.begin + (forward_ ? 0 : (all.size() - 1) / span * span);
    const auto place_in = [&](Index first) {
      return lane() < span && all.holds(first + lane()) ? place_of(first + lane()) : -1;
    };
    for (Index place = place_in(begin); all.holds(begin); begin += step) {
      const int inputs = all.end - begin - first_input;
      const T* const first = corner + Offset{begin + first_input} * in_step + first_row * out_step;
      T weights[span / 4][4];
#pragma unroll
      for (int m = 0; m < span / 4; ++m) {
#pragma unroll
        for (int r = 0; r < 4; ++r) {
          const bool exists = 4 * m < inputs && 8 * r < size_ - first_row;
          weights[m][r] =
              load_constant(first + (Transposed ? 8 * r : 4 * m) * stride + (Transposed ? 4 * m : 8 * r), exists);
        }
      }
      const Index next_place = place_in(begin + step);

      // Jobs whose turn is far leave the mailbox to those whose turn is near.
      const Index distance = forward_ ? job_.begin - begin : begin + span - job_.end;
      Row input{};
      if (place >= 0) await_row(place, distance > 64 ? min(distance, 256) * 2 : 0, input);
      place = next_place;
      __syncwarp();
#pragma unroll
      for (int c = 0; c < Width; ++c) room_.inputs[c][lane()] = input[c];
      __syncwarp();
#pragma unroll
      for (int m = 0; m < span / 4; ++m) {
#pragma unroll
        for (int c = 0; c < Width; ++c) {
          const T x = room_.inputs[c][4 * m + first_input];
#pragma unroll
          for (int r = 0; r < 4; ++r) sums[r][c] = minus_product(sums[r][c], weights[m][r], x);
        }
      }
    }
  }

  /// This is the critical path of a solve. The weights of each run of steps are loaded ahead of its chain of shuffles.
  __device__ void substitute(T inverse, Row& value) {
    constexpr int run = 8;
#pragma unroll
    for (int c = 0; c < Width; ++c) value[c] = value[c] * inverse;
    finish_copies();
    __syncwarp();
    const int steps = min(own_, size_ - 1);
    const int own_steps = lane() < size_ ? min(steps, lane()) : 0;
#pragma unroll(Width == 1 ? 4 : 1)
    for (int first = 0; first < warp_size && first < steps; first += run) {
      T weights[run];
#pragma unroll
      for (int k = 0; k < run; ++k)
        weights[k] = first + k < own_steps ? room_.weight(lane(), first + k) * inverse : T{};
#pragma unroll
      for (int k = 0; k < run; ++k) {
#pragma unroll
        for (int c = 0; c < Width; ++c) {
          const T solved = shuffle(value[c], first + k);
          if (first + k < own_steps) value[c] = minus_product(value[c], weights[k], solved);
        }
      }
    }
  }

  const SolvePass<T>& pass_;
  const T* const* const storages_;
  const SolveJob job_;
  const SolveFront front_;
  const Index first_column_;
  const int columns_;
  JobRoom<T, Width>& room_;
  const bool forward_ = is_forward(pass_.triangle);
  const bool transposed_ = is_transposed(pass_.triangle);
  const int size_ = job_.end - job_.begin;
  const int own_ = min(size_, front_.pivots - job_.begin);  ///< So many of its rows are pivots, if that is positive.
};

}  // namespace sluice::kernels::cuda
