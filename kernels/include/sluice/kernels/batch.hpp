// Batches: many independent fronts of any sizes, which a GPU takes in a few launches.
#pragma once

#include <bit>
#include <span>

#include "sluice/kernels/tile_kernels.hpp"

namespace sluice::kernels {

/// A front of a batch. Its offsets count from the arrays of the `FrontBatch`.
struct BatchFront {
  Offset factors;  ///< Of the panel, which in LU the upper block follows.
  Offset scratch;  ///< Where L D L' keeps its upper block, which it needs only for the contribution.
  Offset contribution;
  Offset record;
  Offset first_entry;
  Index entries;
  Index pivots;  ///< With the delayed ones.
  Index delayed;
  Index border;
  Index first_child;
  Index children;
  Index first_pivot;  ///< Of its own, in the order of elimination.
};

/// A front of the batch before, as its parent sees it.
struct BatchChild {
  Offset factors;
  Offset contribution;
  Offset first_map;
  Index pivots;
  Index border;
  Index eliminated;     ///< The rest of its pivots are delayed.
  Index first_delayed;  ///< Where those go in the parent.
};

/// The pivots that a front of a batch has taken.
struct PivotRun {
  Offset factors;
  Index order;
  Index pivots;
  Index first_pivot;
};

template <class T>
struct FrontBatch {
  std::span<const BatchFront> host_fronts;  ///< Sorted by `launch_key`.
  const BatchFront* fronts;                 ///< The same on the device.
  const BatchChild* children;
  T* factors;
  T* contributions;
  const T* child_factors;
  const T* child_contributions;
  const T* values;
  const Entry* entries;
  const Index* row_maps;
  const Index* col_maps;

  // Only for L D L'.
  T* scratch = nullptr;
  const std::uint8_t* host_pairs = nullptr;  ///< For each pivot, the flag of `PlannedPairs`. Null without any pair.
  const std::uint8_t* pairs = nullptr;       ///< The same on the device.
};

/// The fronts of one class share their launches. Classes below `first_blocked_class` fit in shared memory.
inline constexpr int first_blocked_class = 4;

inline int size_class(Index pivots, Index border) {
  const Index order = pivots + border;
  if (order <= 64 && pivots <= 32) return order <= 16 ? 0 : (order - 1) / 16;
  return first_blocked_class + static_cast<int>(std::bit_width(static_cast<unsigned>(order) / 128)) / 2;
}

/// Ascends with the class, and within it as the pivots get fewer: the fronts still at work are always the first.
inline Offset launch_key(Index pivots, Index border) { return (Offset{size_class(pivots, border)} << 32) - pivots; }

}  // namespace sluice::kernels
