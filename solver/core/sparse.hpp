#pragma once

#include <algorithm>
#include <span>

#include "core/array.hpp"
#include "core/types.hpp"

namespace sluice {

/// The pattern of a square matrix by rows. Each row is sorted and has no duplicates.
struct SparseRows {
  Array<Offset> starts = {0};
  Array<Index> cols;

  Index order() const { return count(starts) - 1; }
  Offset entries() const { return starts.back(); }
  std::span<const Index> row(Index i) const { return {cols.data() + starts[i], cols.data() + starts[i + 1]}; }

  /// Where entry (i, j) stands, or `none`.
  Offset find(Index i, Index j) const {
    const auto end = cols.begin() + starts[i + 1];
    const auto place = std::lower_bound(cols.begin() + starts[i], end, j);
    return place != end && *place == j ? place - cols.begin() : none;
  }
};

/// A pattern with its values.
template <class T>
struct SparseView {
  const SparseRows& pattern;
  std::span<const T> values;
};

}  // namespace sluice
