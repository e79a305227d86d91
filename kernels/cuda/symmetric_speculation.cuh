// L D L' with the planned pivots, for fronts in global memory. Each window of columns takes two launches: one for the
// rows below its square, and an update. The rows of U = D L' go where LU has its own.
#pragma once

#include "cuda/pivoting.cuh"
#include "cuda/symmetric_products.cuh"
#include "cuda/symmetric_window.cuh"

namespace sluice::kernels::cuda {

/// Cuts panels into windows. A window takes one column more where it would end inside a planned pair.
struct Windows {
  int step;  ///< Leaves room for that column, unless no window needs it.

  template <class T>
  SLUICE_ANYWHERE Index start(const Blocks<T>& front, Index number) const {
    const Index k = number * step;
    return min(front.planned.opens(k - 1) ? k + 1 : k, front.panel.cols);
  }
};

template <class T>
Windows widest_windows(const FrontGroup<T>& group) {
  const auto splits_pair = [](const Blocks<T>& front) {
    Index k = window - 1;
    while (k < front.planned.end && !front.planned.opens(k)) k += window;
    return k < front.planned.end;
  };
  return {group.most(splits_pair) == 0 ? window : window - 1};
}

/// One window's turn.
struct Turn {
  Windows windows;
  Index number;
  Index* records = nullptr;  ///< Those of a pivot search, which moves the window ahead of the rejected columns.

  /// Where its columns were at the start, and where they are now.
  template <class T>
  SLUICE_ANYWHERE Range planned(const Blocks<T>& front) const {
    return {windows.start(front, number), windows.start(front, number + 1)};
  }
  template <class T>
  SLUICE_ANYWHERE Range columns(const Blocks<T>& front) const {
    if (records == nullptr) return planned(front);
    const Index begin = record_of(front, records).eliminated_before();
    return {begin, begin + planned(front).size()};
  }
};

/// What a launch does with a window. Each of its thread blocks factors the window's square for itself, which spares a
/// launch, so the square can be overwritten only afterwards. One kernel has all jobs, so that they round alike.
enum class WindowJob {
  test,   ///< Finds whether the planned pivots pass, and changes nothing.
  rows,   ///< Solves for the rows of L below the square, and writes those of U.
  square  ///< Stores the square. Each thread block of a front takes another window.
};

template <class T>
__global__ void __launch_bounds__(most_window_threads, sizeof(T) > 8 ? 1 : 2)
    window_kernel(Fronts<T> fronts, Turn turn, WindowJob job, PivotRule<Real<T>> rule, Verdict<T> verdict,
                  Index blocks_each) {
  const Index f = block() / blocks_each;
  const Index number = block() % blocks_each;
  const Blocks<T> front = fronts[f];
  if (job == WindowJob::square) turn.number += number;
  const Range own = turn.columns(front);
  const Range rows = Range{own.end, front.panel.rows}.piece(number, rows_for(threads()));
  const bool has_work = rows.size() > 0 || job == WindowJob::square || (job == WindowJob::test && number == 0);
  const bool searched =
      turn.records != nullptr && job != WindowJob::test && record_of(front, turn.records).window_failed() != 0;
  if (searched || own.size() == 0 || !has_work) return;

  const View<T> columns = front.panel.col_range(own.begin, own.end);
  const unsigned pairs =
      __ballot_sync(all_lanes, lane() + 1 < own.size() && front.planned.opens(turn.planned(front).begin + lane()));
  WindowRow<T> row(columns.row_range(own.begin, own.end), columns.row_range(rows.begin, rows.end), pairs, rule);
  const bool writes = job == (row.in_square() ? WindowJob::square : WindowJob::rows);
  const Index mine = rows.begin + row.number_below();
  const bool fine = row.factor(
      writes, writes && !row.in_square() && mine < front.columns() ? front.column(mine) + own.begin : nullptr);
  if (job == WindowJob::square && thread() == 0 && own.begin > 0) columns(own.begin - 1, 0) = T{};
  if (!fine && job == WindowJob::test) record_of(front, turn.records).window_failed() = 1;
  if (!fine && turn.records == nullptr) verdict.fail(f);
}

/// `size` is the most windows of a front for the job `square`, and otherwise the most rows below the window.
template <class T>
void launch_window(Stream stream, const FrontGroup<T>& group, Turn turn, WindowJob job, PivotRule<Real<T>> rule,
                   const Verdict<T>& verdict, Index size) {
  const Index rows = job == WindowJob::square ? 0 : std::clamp(size, 1, rows_for(most_window_threads));
  const int threads = pieces((window + rows) * row_threads, warp_size) * warp_size;
  const Index blocks_each = job == WindowJob::square ? size : pieces(size, rows_for(threads));
  launch(stream, {Offset{group.count} * blocks_each, threads}, window_kernel<T>, group.device, turn, job, rule, verdict,
         blocks_each);
}

/// `RecursiveUpdate`, counted in windows and kept to the lower triangle.
struct SymmetricUpdate {
  static constexpr int parts = 1;
  Windows windows;
  Index done;

  template <class T>
  SLUICE_ANYWHERE Product<T> operator()(const Blocks<T>& front, int /*part*/) const {
    const Index size = done & -done;
    const Index first = windows.start(front, done - size);
    const Index begin = windows.start(front, done);
    const View<T> columns = front.panel.col_range(begin, windows.start(front, done + size));
    return {front.panel.col_range(first, begin).row_range(begin, columns.rows), columns.row_range(first, begin),
            columns.row_range(begin, columns.rows), true};
  }
};

template <class T, class Scalar>
void speculate_symmetric_fronts(Stream stream, Blas<Scalar>& blas, const FrontGroup<T>& group, PivotRule<Real<T>> rule,
                                const Verdict<T>& verdict) {
  const Windows windows = widest_windows(group);
  for (Turn turn{windows, 0}; turn.number * windows.step < group.width(); ++turn.number) {
    const FrontGroup<T> active = group.wider_than(turn.number * windows.step);
    const Index below = active.most([&](const Blocks<T>& front) { return front.panel.rows - turn.planned(front).end; });
    launch_window(stream, active, turn, WindowJob::rows, rule, verdict, below);
    const SymmetricUpdate update{windows, turn.number + 1};
    const FrontGroup<T> wider = group.wider_than(update.done * windows.step);
    if (!suits_library(wider, update)) {
      update_fronts(stream, wider, update, update);
      continue;
    }
    for (Index f = 0; f < wider.count; ++f) subtract_lower(stream, blas, update(wider.host[f], 0));
  }
  launch_window(stream, group, {windows, 0}, WindowJob::square, rule, verdict, pieces(group.width(), windows.step));
  update_fronts(stream, group, ContributionUpdate{true}, ContributionUpdate{true});
}

}  // namespace sluice::kernels::cuda
