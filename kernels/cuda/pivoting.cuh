// Threshold partial pivoting with delays, for the fronts on which speculation failed. How many columns a window
// yields is known only on the device, so the launches are the same whatever happens and read it from the record.
//
// A search runs in one thread block. So in tall fronts the whole GPU first tests the pivots that the square of each
// window gives, and only a window in which they fail is searched: a few failed columns cost in proportion to their
// number.
#pragma once

#include "cuda/speculation.cuh"
#include "cuda/window_square.cuh"

namespace sluice::kernels::cuda {

inline constexpr int search_threads = 512;

template <class T>
SLUICE_ANYWHERE PivotRecord<Index> record_of(const Blocks<T>& front, Index* records) {
  return {records + front.record, front.panel.cols};
}

/// The magnitudes in a column from its diagonal down. A NaN counts as infinity.
template <class R>
struct Search {
  R largest;
  R best;     ///< The largest among the candidates.
  Index row;  ///< The first that holds `best`.

  __device__ void merge(const Search& other) {
    largest = fmax(largest, other.largest);
    if (other.best > best || (other.best == best && other.row < row)) {
      best = other.best;
      row = other.row;
    }
  }
};

/// Merges what the threads of a block have found. All get the same answer.
template <class R>
__device__ Search<R> merge_all(Search<R> found) {
  __shared__ Search<R> of_warp[search_threads / warp_size];
  for (int step = warp_size / 2; step > 0; step /= 2) {
    const int other = lane() ^ step;
    found.merge({shuffle(found.largest, other), shuffle(found.best, other), shuffle(found.row, other)});
  }
  if (lane() == 0) of_warp[warp()] = found;
  __syncthreads();
  for (int w = 0; w < warps(); ++w) found.merge(of_warp[w]);
  __syncthreads();
  return found;
}

template <class T>
__device__ Real<T> size_or_infinity(T x) {
  return magnitude(x) < HUGE_VAL ? magnitude(x) : static_cast<Real<T>>(HUGE_VAL);
}

/// The pivot row for column j, or -1 if there is none. All threads get the same answer.
template <class T>
__device__ Index find_pivot(const Blocks<T>& front, Index j, Real<T> threshold) {
  using R = Real<T>;
  const T* column = front.panel.column(j);
  const R diagonal = magnitude(column[j]);
  Search<R> found{0, 0, j};
  for (Index i = j + thread(); i < front.panel.rows; i += threads()) {
    const R size = size_or_infinity(column[i]);
    found.merge({size, i < front.candidates ? size : 0, i});
  }
  found = merge_all(found);

  constexpr R smallest = sizeof(R) == sizeof(float) ? 0x1p-126 : 0x1p-1022;  // whose reciprocal is finite
  const R least = fmax(threshold * found.largest, smallest);
  if (!(found.largest < HUGE_VAL)) return -1;
  if (diagonal >= least) return j;
  return found.best >= least ? found.row : -1;
}

template <class T>
__device__ void exchange_columns(const View<T>& panel, Index a, Index b, Index* column_order) {
  if (a == b) return;
  for (Index i = thread(); i < panel.rows; i += threads()) exchange(panel(i, a), panel(i, b));
  if (thread() == 0) exchange(column_order[a], column_order[b]);
  __syncthreads();
}

/// Eliminates the first column of `a`, whose pivot is in its corner.
template <class T>
__device__ void eliminate_column(const View<T>& a) {
  constexpr int depth = 8;
  __shared__ T pivot_row[window];
  if (thread() < a.cols) pivot_row[thread()] = a(0, thread());
  __syncthreads();
  const T inverse = reciprocal(pivot_row[0]);
  for (Index i = 1 + thread(); i < a.rows; i += threads()) {
    const T multiplier = a(i, 0) * inverse;
    a(i, 0) = multiplier;
    for (int first = 1; first < a.cols; first += depth) {
      T old[depth];
#pragma unroll
      for (int d = 0; d < depth; ++d) old[d] = first + d < a.cols ? a(i, first + d) : T{};
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (first + d < a.cols) a(i, first + d) = old[d] - multiplier * pivot_row[first + d];
      }
    }
  }
  __syncthreads();
}

template <class T>
__global__ void start_records_kernel(Fronts<T> fronts, Index* records) {
  const PivotRecord<Index> record = record_of(fronts[block()], records);
  if (thread() == 0) record.eliminated() = record.window_failed() = 0;
}

/// Finds whether the window of columns from `first` can take its pivots from its square, and changes nothing but that
/// flag.
template <class T>
__global__ void __launch_bounds__(side_threads)
    test_window_kernel(Fronts<T> fronts, Index first, Real<T> threshold, Index* records, Index blocks_each) {
  __shared__ WindowTriangle<T> triangle;
  __shared__ WindowSquare<T> room;
  const Blocks<T> front = fronts[block() / blocks_each];
  const PivotRecord<Index> record = record_of(front, records);
  const Index size = min(window, front.panel.cols - first);
  const View<T> columns = front.panel.col_range(first, first + size);
  const Index mine = record.eliminated() + block() % blocks_each * side_threads + thread();
  if (mine - thread() >= columns.rows) return;

  if (first + size > front.candidates) return static_cast<void>(record.window_failed() = 1);
  const View<const T> square = room.factor(columns.row_range(first, first + size), threshold);
  const Real<T> limit = 1 / threshold;
  bool fine = true;
  triangle.load(square, true);
  if (Range{first, first + size}.holds(mine)) {
    const Index i = mine - first;
    fine = fine && is_invertible(magnitude(square(i, i)));
    for (int j = 0; j < i; ++j) fine = fine && magnitude(square(i, j)) <= limit;
  } else if (mine < columns.rows) {
    T row[window];
    for (int j = 0; j < size; ++j) row[j] = columns(mine, j);
    fine = fine && triangle.solve(row, 1, size, limit);
  }
  if (!fine) record.window_failed() = 1;
}

/// Solves for the rows of L below a window that has passed.
template <class T>
__global__ void __launch_bounds__(side_threads)
    passed_rows_kernel(Fronts<T> fronts, Index* records, Index blocks_each) {
  __shared__ WindowTriangle<T> triangle;
  const Blocks<T> front = fronts[block() / blocks_each];
  const PivotRecord<Index> record = record_of(front, records);
  if (record.window_failed() != 0) return;
  const Range own{record.eliminated_before(), record.eliminated()};
  triangle.load(front.panel.block(own.begin, own.begin, own.size(), own.size()), true);
  const Index mine = own.end + block() % blocks_each * side_threads + thread();
  if (mine < front.panel.rows) triangle.solve(&front.panel(mine, own.begin), front.panel.stride, own.size(), 0);
}

/// Factors the square of some columns in the rows from `first` on, and exchanges those with the rows from `begin` on.
template <class T>
__device__ void take_square(const View<T>& columns, Index first, Index begin, Real<T> threshold, Index* row_swaps) {
  __shared__ WindowSquare<T> room;
  const Index size = columns.cols;
  const View<const T> square = room.factor(columns.row_range(first, first + size), threshold);
  if (warp() == 0) {
    Index wanted = first + room.rows[lane()];  // where the row of this lane's pivot is now
    for (Index k = 0; k < size; ++k) {
      const Index row = shuffle(wanted, k);
      if (lane() == k) row_swaps[begin + k] = row;
      if (wanted == begin + k) wanted = row;
      if (begin < first && lane() < size) exchange(columns(begin + k, lane()), columns(row, lane()));
    }
  }
  __syncthreads();
  for (int j = warp(); j < size && lane() < size; j += warps()) columns(begin + lane(), j) = square(lane(), j);
}

/// Moves the window of columns from `first` ahead of those rejected so far, and eliminates what it can of it. Of one
/// that was `tested` and has passed, it eliminates only the square.
template <class T>
__global__ void __launch_bounds__(search_threads)
    search_kernel(Fronts<T> fronts, Index first, Real<T> threshold, Index* records, bool tested) {
  const Blocks<T> front = fronts[block()];
  const View<T>& panel = front.panel;
  const PivotRecord<Index> record = record_of(front, records);
  const Index size = min(window, panel.cols - first);
  const Index begin = first == 0 ? 0 : record.eliminated();
  const Index end = begin + size;
  if (thread() < size) record.column_order()[first + thread()] = first + thread();
  __syncthreads();
  for (Index k = 0; k < size; ++k) exchange_columns(panel, begin + k, first + k, record.column_order());

  Index j = begin;
  if (tested && record.window_failed() == 0) {
    take_square(panel.col_range(begin, end), first, begin, threshold, record.row_swaps());
    j = end;
  }
  for (Index untried = end; j < untried;) {
    const Index row = find_pivot(front, j, threshold);
    if (row < 0) {
      exchange_columns(panel, j, --untried, record.column_order());
      continue;
    }
    if (thread() == 0) record.row_swaps()[j] = row;
    if (thread() < size) exchange(panel(j, begin + thread()), panel(row, begin + thread()));
    __syncthreads();
    eliminate_column(panel.block(j, j, panel.rows - j, end - j));
    ++j;
  }
  if (thread() == 0) {
    record.eliminated_before() = begin;
    record.eliminated() = j;
  }
}

/// Brings the window's row swaps to all other columns, and solves for the rows of U in those to its right.
template <class T>
__global__ void __launch_bounds__(side_threads)
    swap_and_solve_kernel(Fronts<T> fronts, Index first, Index* records, Index blocks_each) {
  __shared__ WindowTriangle<T> triangle;
  const Blocks<T> front = fronts[block() / blocks_each];
  const PivotRecord<Index> record = record_of(front, records);
  const Index begin = record.eliminated_before();
  const Index found = record.eliminated() - begin;
  const Index end = begin + min(window, front.panel.cols - first);
  triangle.load(front.panel.block(begin, begin, found, found), false);

  const Index j = block() % blocks_each * side_threads + thread();
  if (j == 0) record.window_failed() = 0;
  if (j >= front.columns() || (j >= begin && j < end)) return;
  T* column = front.column(j);
  for (Index i = begin; i < begin + found; ++i) {
    if (record.row_swaps()[i] != i) exchange(column[i], column[record.row_swaps()[i]]);
  }
  if (j >= end) triangle.solve(column + begin, 1, found, 0);
}

/// The window's pivots update the panel to its right, and the upper block.
struct WindowUpdate {
  static constexpr int parts = 2;
  Index first;
  Index* records;  ///< Without them: the largest update that any window could need.

  template <class T>
  SLUICE_ANYWHERE Product<T> operator()(const Blocks<T>& front, int part) const {
    const View<T>& panel = front.panel;
    const Index begin = records != nullptr ? record_of(front, records).eliminated_before() : 0;
    const Index done = records != nullptr ? record_of(front, records).eliminated() : 1;
    const Index end = begin + min(window, panel.cols - first);
    const View<T> columns = part == 0 ? panel.col_range(end, panel.cols) : front.upper;
    return {panel.col_range(begin, done).row_range(done, columns.rows), columns.row_range(begin, done),
            columns.row_range(done, columns.rows)};
  }
};

/// The pivots that were found update the contribution block.
struct PivotedContributionUpdate {
  static constexpr int parts = 1;
  Index* records;
  bool lower = false;

  template <class T>
  __device__ Product<T> operator()(const Blocks<T>& front, int part) const {
    const Product<T> all = ContributionUpdate{}(front, part);
    const Index done = record_of(front, records).eliminated();
    return {all.a.col_range(0, done), all.b.row_range(0, done), all.c, lower};
  }
};

/// The threads of a block that searches for pivots.
template <class T>
int searchers_for(const FrontGroup<T>& group) {
  const Index tallest = group.most([](const Blocks<T>& front) { return front.panel.rows; });
  return std::min(search_threads, pieces(tallest, warp_size) * warp_size);
}

/// Every front of the group has a column in its panel.
template <class T>
void pivot_fronts(Stream stream, const FrontGroup<T>& group, Real<T> threshold, Index* records) {
  const int searchers = searchers_for(group);
  const bool tested = searchers >= 2 * side_threads && group.width() > window;
  if (tested) launch(stream, {group.count, warp_size}, start_records_kernel<T>, group.device, records);
  for (Index first = 0; first < group.width(); first += window) {
    const FrontGroup<T> active = group.wider_than(first);
    const Index each = active.most([](const Blocks<T>& front) { return pieces(front.panel.rows, side_threads); });
    const Grid by_rows{tested ? Offset{active.count} * each : 0, side_threads};
    launch(stream, by_rows, test_window_kernel<T>, active.device, first, threshold, records, each);
    launch(stream, {active.count, searchers}, search_kernel<T>, active.device, first, threshold, records, tested);
    launch(stream, by_rows, passed_rows_kernel<T>, active.device, records, each);
    const Index blocks_each = active.most([](const Blocks<T>& front) { return pieces(front.columns(), side_threads); });
    launch(stream, {Offset{active.count} * blocks_each, side_threads}, swap_and_solve_kernel<T>, active.device, first,
           records, blocks_each);
    update_fronts(stream, active, WindowUpdate{first, records}, WindowUpdate{first, nullptr});
  }
  update_fronts(stream, group, PivotedContributionUpdate{records}, ContributionUpdate{});
}

}  // namespace sluice::kernels::cuda
