// What the factorization kernels work on: some fronts of a batch, or the one panel of a tile.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

/// The columns that are eliminated between two launches.
inline constexpr int window = warp_size;

template <class T>
struct Blocks {
  View<T> panel;
  View<T> upper;
  View<T> contribution;
  Index candidates;  ///< The rows that may give pivots.
  Offset record;
  PlannedPairs planned{};

  SLUICE_ANYWHERE Index columns() const { return panel.cols + upper.cols; }
  /// The top of a column, down to the last candidate at least.
  SLUICE_ANYWHERE T* column(Index j) const { return j < panel.cols ? panel.column(j) : upper.column(j - panel.cols); }
};

template <class T>
struct Fronts {
  const BatchFront* list = nullptr;  ///< Without one, there is only `single`.
  T* factors = nullptr;
  T* contributions = nullptr;
  bool symmetric = false;  ///< Then the upper blocks lie in `scratch`.
  T* scratch = nullptr;
  const std::uint8_t* pairs = nullptr;
  Blocks<T> single{};

  SLUICE_ANYWHERE Blocks<T> operator[](Index f) const {
    if (list == nullptr) return single;
    const BatchFront& front = list[f];
    const View<T> panel = packed(factors + front.factors, front.pivots + front.border, front.pivots);
    const PlannedPairs planned{pairs == nullptr ? nullptr : pairs + front.first_pivot, 0,
                               pairs == nullptr ? 0 : front.pivots - front.delayed};
    return {panel,
            packed(symmetric ? scratch + front.scratch : panel.column(front.pivots), front.pivots, front.border),
            packed(contributions + front.contribution, front.border, front.border),
            front.pivots,
            front.record,
            planned};
  }
};

/// Fronts that share their launches, in order of falling width, as the host and as the device see them.
template <class T>
struct FrontGroup {
  Fronts<T> host;
  Fronts<T> device;
  Index count;

  static FrontGroup of_panel(View<T> panel, Index candidates) {
    const Fronts<T> fronts{.single = {panel, {}, {}, candidates, 0}};
    return {fronts, fronts, 1};
  }

  static FrontGroup of_symmetric_panel(View<T> panel, PlannedPairs on_host, PlannedPairs on_device) {
    FrontGroup group = of_panel(panel, panel.cols);
    group.host.single.planned = on_host;
    group.device.single.planned = on_device;
    return group;
  }

  static FrontGroup of_batch(const FrontBatch<T>& batch, Index begin, Index end, bool symmetric) {
    return {{batch.host_fronts.data() + begin, batch.factors, batch.contributions, symmetric, batch.scratch,
             batch.host_pairs},
            {batch.fronts + begin, batch.factors, batch.contributions, symmetric, batch.scratch, batch.pairs},
            end - begin};
  }

  Index width() const { return host[0].panel.cols; }

  /// Those with more than `columns` columns in their panels.
  FrontGroup wider_than(Index columns) const {
    Index wide = 0;
    while (wide < count && host[wide].panel.cols > columns) ++wide;
    return {host, device, wide};
  }

  /// The largest `measure(blocks)`. A launch gives every front that many thread blocks, and the spare ones return.
  template <class Measure>
  Index most(Measure measure) const {
    Index largest = 0;
    for (Index f = 0; f < count; ++f) largest = std::max<Index>(largest, measure(host[f]));
    return largest;
  }
};

/// Calls `use(begin, end, size_class)` for each class of a sorted batch.
template <class Use>
void for_each_class(std::span<const BatchFront> fronts, Use use) {
  const auto class_of = [](const BatchFront& front) { return size_class(front.pivots, front.border); };
  for (auto begin = fronts.begin(); begin != fronts.end();) {
    const int kind = class_of(*begin);
    const auto end = std::partition_point(begin, fronts.end(), [&](auto& front) { return class_of(front) == kind; });
    use(static_cast<Index>(begin - fronts.begin()), static_cast<Index>(end - fronts.begin()), kind);
    begin = end;
  }
}

/// Tests the multipliers of a speculation, and raises the flags of a front that fails.
template <class T>
struct Verdict {
  Real<T> largest_multiplier;
  Index* any_failed;
  Index* failed;  ///< One for each front.

  __device__ bool accepts(T multiplier) const { return magnitude(multiplier) <= largest_multiplier; }
  __device__ void fail(Index front) const {
    *any_failed = 1;
    failed[front] = 1;
  }
};

}  // namespace sluice::kernels::cuda
