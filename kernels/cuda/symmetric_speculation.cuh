// L D L' with the planned pivots, for fronts in global memory. As in LU, each window of columns takes three launches:
// its square, the rows below that, and an update. The rows of U = D L' go where LU has its own.
#pragma once

#include "cuda/pivoting.cuh"
#include "cuda/symmetric_products.cuh"
#include "cuda/symmetric_squares.cuh"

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

/// Loads a window's square into shared memory, ready to be factored.
template <class T>
__device__ SharedPanel<T> load_square(const Blocks<T>& front, const Turn& turn, PivotRule<Real<T>> rule) {
  __shared__ T room[window * (window + 1)];
  const Range own = turn.columns(front);
  const View<T> square{room, own.size(), own.size(), window + 1};
  for (int j = warp(); j < own.size(); j += warps()) {
    if (lane() >= j && lane() < own.size()) square(lane(), j) = front.panel(own.begin + lane(), own.begin + j);
  }
  __syncthreads();
  return {square, front.planned, turn.planned(front).begin, rule};
}

template <class T>
__device__ void store_square(const SharedPanel<T>& square, const View<T>& panel, Index begin) {
  for (int j = warp(); j < square.a.cols && lane() < square.a.cols; j += warps())
    panel(begin + lane(), begin + j) = square(lane(), j);
  if (thread() == 0 && begin > 0 && square.a.cols > 0) panel(begin - 1, begin) = T{};
}

template <class T>
__global__ void __launch_bounds__(diagonal_threads)
    square_kernel(Fronts<T> fronts, Turn turn, PivotRule<Real<T>> rule, Verdict<T> verdict) {
  const Blocks<T> front = fronts[block()];
  const SharedPanel<T> square = load_square(front, turn, rule);
  if (!square.factor()) verdict.fail(block());
  store_square(square, front.panel, turn.columns(front).begin);
}

/// Solves for the rows of L below the window, and writes those of U. A search has tested them already.
template <class T>
__global__ void __launch_bounds__(side_threads)
    rows_kernel(Fronts<T> fronts, Turn turn, PivotRule<Real<T>> rule, Verdict<T> verdict, Index blocks_each) {
  __shared__ SymmetricWindow<T> square;
  const Index f = block() / blocks_each;
  const Blocks<T> front = fronts[f];
  const Range own = turn.columns(front);
  const Range rows = Range{own.end, front.panel.rows}.piece(block() % blocks_each, side_threads);
  if (rows.size() <= 0 || (turn.records != nullptr && record_of(front, turn.records).window_failed() != 0)) return;
  square.load(front.panel.block(own.begin, own.begin, own.size(), own.size()), own.size(), rule);
  const Index mine = rows.begin + thread();
  if (mine >= rows.end) return;
  T* const row = &front.panel(mine, own.begin);
  T* const upper = mine < front.columns() ? front.column(mine) + own.begin : nullptr;
  const bool fine = square.solve(row, front.panel.stride, own.size(), [&](int k, T l, T w) {
    row[k * front.panel.stride] = l;
    if (upper != nullptr) upper[k] = mirror_of(w, rule.symmetry);
  });
  if (!fine && turn.records == nullptr) verdict.fail(f);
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
    launch(stream, {active.count, diagonal_threads}, square_kernel<T>, active.device, turn, rule, verdict);
    const Index blocks_each =
        active.most([&](const Blocks<T>& front) { return pieces(front.panel.rows - turn.planned(front).end, side_threads); });
    launch(stream, {Offset{active.count} * blocks_each, side_threads}, rows_kernel<T>, active.device, turn, rule,
           verdict, blocks_each);
    const SymmetricUpdate update{windows, turn.number + 1};
    const FrontGroup<T> wider = group.wider_than(update.done * windows.step);
    if (!suits_library(wider, update)) {
      update_fronts(stream, wider, update, update);
      continue;
    }
    for (Index f = 0; f < wider.count; ++f) subtract_lower(stream, blas, update(wider.host[f], 0));
  }
  update_fronts(stream, group, ContributionUpdate{true}, ContributionUpdate{true});
}

}  // namespace sluice::kernels::cuda
