// L D L' with a search for pivots, for the fronts on which speculation failed. Each window first tests its planned
// pivots, with the whole GPU and without changing anything. Only a window in which they fail is searched, by one thread
// block, so a few failed columns cost in proportion to their number. In the end the rejected ones are searched
// together.
#pragma once

#include "cuda/symmetric_search.cuh"
#include "cuda/symmetric_speculation.cuh"

namespace sluice::kernels::cuda {

/// Mirrors the panel's square, and starts its record.
template <class T>
__global__ void __launch_bounds__(transpose_threads)
    start_search_kernel(Fronts<T> fronts, Symmetry symmetry, Index* records, Index blocks_each) {
  const Blocks<T> front = fronts[block() / blocks_each];
  const View<T> square = front.panel.row_range(0, front.panel.cols);
  const Index number = block() % blocks_each;
  const Index side = pieces(square.rows, warp_size);
  if (number >= side * side || number % side > number / side) return;
  fill_transposed(square, number,
                  [&](Index i, Index j) { return i >= j ? square(i, j) : mirror_of(square(j, i), symmetry); });
  if (number > 0) return;
  const PivotRecord<Index> record = record_of(front, records);
  if (thread() == 0) record.eliminated() = 0;
  for (Index j = thread(); j < square.cols; j += threads()) record.column_order()[j] = j, record.pairs()[j] = 0;
}

/// Moves the window ahead of the columns rejected so far: its rows in one launch, and its columns in the next.
template <class T>
__global__ void __launch_bounds__(side_threads)
    advance_kernel(Fronts<T> fronts, Turn turn, bool rows, Index blocks_each) {
  const Blocks<T> front = fronts[block() / blocks_each];
  const View<T>& a = front.panel;
  const PivotRecord<Index> record = record_of(front, turn.records);
  const Range from = turn.planned(front);
  const Index to = record.eliminated();
  const Index mine = block() % blocks_each * side_threads + thread();
  if (rows && mine == 0) record.eliminated_before() = to, record.window_failed() = 0;
  if (to == from.begin || (rows ? mine >= a.cols : mine < to || mine >= a.rows)) return;
  for (Index k = 0; k < from.size(); ++k) {
    rows ? exchange(a(to + k, mine), a(from.begin + k, mine)) : exchange(a(mine, to + k), a(mine, from.begin + k));
    if (rows && mine == 0) exchange(record.column_order()[to + k], record.column_order()[from.begin + k]);
  }
}

/// Records the window's planned pivots, or searches it if they have failed.
template <class T>
__global__ void __launch_bounds__(search_threads)
    take_window_kernel(Fronts<T> fronts, Turn turn, PivotRule<Real<T>> rule) {
  const Blocks<T> front = fronts[block()];
  const PivotRecord<Index> record = record_of(front, turn.records);
  const Range own = turn.columns(front);
  Index done = own.end;
  if (record.window_failed() != 0) {
    done = SymmetricSearch<T>{front.panel, record, rule, own.end}.run(own.begin);
  } else if (thread() < own.size()) {
    record.pairs()[own.begin + thread()] = front.planned.opens(turn.planned(front).begin + thread()) ? 1 : 0;
  }
  if (thread() == 0) record.eliminated() = done;
}

template <class T>
__global__ void __launch_bounds__(search_threads)
    take_rest_kernel(Fronts<T> fronts, PivotRule<Real<T>> rule, Index* records) {
  const Blocks<T> front = fronts[block()];
  const PivotRecord<Index> record = record_of(front, records);
  const Index begin = record.eliminated();
  const Index done = SymmetricSearch<T>{front.panel, record, rule, front.panel.cols}.run(begin);
  if (thread() == 0 && done > begin) record.eliminated() = done;
}

/// The upper block, for the pivots that were found.
template <class T>
__global__ void __launch_bounds__(transpose_threads)
    found_upper_kernel(Fronts<T> fronts, Symmetry symmetry, Index* records, Index blocks_each) {
  const Blocks<T> front = fronts[block() / blocks_each];
  const Index found = record_of(front, records).eliminated();
  const View<T> upper = front.upper.row_range(0, found);
  if (block() % blocks_each >= squares_in(upper)) return;
  const BlockDiagonal<T> d{front.panel.block(0, 0, found, found), symmetry};
  const View<const T> l = front.panel.row_range(front.panel.cols, front.panel.rows);
  fill_transposed(upper, block() % blocks_each, [&](Index k, Index i) { return d.upper(l, k, i); });
}

/// The window's pivots update both triangles of the panel to its right.
struct SymmetricWindowUpdate {
  static constexpr int parts = 1;
  Turn turn;

  template <class T>
  __device__ Product<T> operator()(const Blocks<T>& front, int /*part*/) const {
    const Range own = turn.columns(front);
    const Index done = record_of(front, turn.records).eliminated();
    const View<T> columns = front.panel.col_range(own.end, front.panel.cols);
    return {front.panel.col_range(own.begin, done).row_range(done, columns.rows), columns.row_range(own.begin, done),
            columns.row_range(done, columns.rows)};
  }
};

/// Has no fewer patches than any update within a panel.
struct WholePanel {
  static constexpr int parts = 1;

  template <class T>
  Product<T> operator()(const Blocks<T>& front, int /*part*/) const {
    return {front.panel, front.panel, front.panel};
  }
};

/// Reads no pairs on the host. Every front of the group has a column in its panel.
template <class T>
void pivot_symmetric_fronts(Stream stream, const FrontGroup<T>& group, PivotRule<Real<T>> rule, Index* records) {
  const int searchers = searchers_for(group);
  const Index squares = pieces(group.width(), warp_size) * pieces(group.width(), warp_size);
  launch(stream, {Offset{group.count} * squares, transpose_threads}, start_search_kernel<T>, group.device,
         rule.symmetry, records, squares);

  const Windows windows{group.host[0].planned.flags == nullptr ? window : window - 1};
  for (Turn turn{windows, 0, records}; turn.number * windows.step < group.width(); ++turn.number) {
    const FrontGroup<T> active = group.wider_than(turn.number * windows.step);
    const Index tallest = active.most([](const Blocks<T>& front) { return front.panel.rows; });
    const Index each = pieces(tallest, side_threads);
    const Grid by_rows{Offset{active.count} * each, side_threads};
    launch(stream, by_rows, advance_kernel<T>, active.device, turn, true, each);
    if (turn.number > 0) launch(stream, by_rows, advance_kernel<T>, active.device, turn, false, each);
    launch_window(stream, active, turn, WindowJob::test, rule, {}, tallest);
    launch(stream, {active.count, searchers}, take_window_kernel<T>, active.device, turn, rule);
    launch_window(stream, active, turn, WindowJob::rows, rule, {}, tallest);
    launch_window(stream, active, turn, WindowJob::square, rule, {}, 1);
    if (group.width() > windows.step) update_fronts(stream, active, SymmetricWindowUpdate{turn}, WholePanel{});
  }
  const FrontGroup<T> wide = group.wider_than(windows.step);
  launch(stream, {wide.count, searchers}, take_rest_kernel<T>, wide.device, rule, records);

  const Index each = group.most([](const Blocks<T>& front) { return squares_in(front.upper); });
  launch(stream, {Offset{group.count} * each, transpose_threads}, found_upper_kernel<T>, group.device, rule.symmetry,
         records, each);
  update_fronts(stream, group, PivotedContributionUpdate{records, true}, ContributionUpdate{});
}

}  // namespace sluice::kernels::cuda
