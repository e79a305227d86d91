// The work vectors of a triangular solve, which have a row for each row of a front.
#pragma once

#include <algorithm>

#include "sluice/kernels/entry.hpp"
#include "sluice/kernels/view.hpp"

namespace sluice::kernels {

/// The border rows of a child's work vectors, with the parent's row for each.
template <class T>
struct ChildVectors {
  View<T> border;
  const Index* map = nullptr;
};

/// Leads from the caller's vectors to the scaled and permuted ones: pivot i is row order[i], times 2^exponents[row].
struct Numbering {
  const Index* order = nullptr;
  const std::int16_t* exponents = nullptr;
  bool conjugated = false;  ///< Whether the one kind of vector also holds the conjugates of the other.

  /// The numbering of the pivots from `first` on.
  SLUICE_ANYWHERE Numbering from(Index first) const { return {order + first, exponents, conjugated}; }

  /// Takes a value of this row from one kind of vector to the other.
  template <class T>
  SLUICE_ANYWHERE T convert(T value, Index row) const {
    return conjugate_if(conjugated, scaled(value, exponents[row]));
  }
};

namespace cpu {

/// Takes the first `pivots` rows of `work` from b, and zeroes the others.
template <class T>
void load_vectors(ConstView<T> b, Numbering numbering, Index pivots, View<T> work) {
  for (Index j = 0; j < work.cols; ++j) {
    for (Index i = 0; i < pivots; ++i) {
      const Index row = numbering.order[i];
      work(i, j) = numbering.convert(b(row, j), row);
    }
    std::fill(work.column(j) + pivots, work.column(j) + work.rows, T{});
  }
}

template <class T>
void add_child_vectors(const ChildVectors<T>& child, View<T> work) {
  for (Index j = 0; j < work.cols; ++j) {
    for (Index i = 0; i < child.border.rows; ++i) work(child.map[i], j) += child.border(i, j);
  }
}

template <class T>
void send_child_vectors(ConstView<T> work, const ChildVectors<T>& child) {
  for (Index j = 0; j < work.cols; ++j) {
    for (Index i = 0; i < child.border.rows; ++i) child.border(i, j) = work(child.map[i], j);
  }
}

/// Puts all rows of `work` in their places in x.
template <class T>
void store_vectors(ConstView<T> work, Numbering numbering, View<T> x) {
  for (Index j = 0; j < work.cols; ++j) {
    for (Index i = 0; i < work.rows; ++i) {
      const Index row = numbering.order[i];
      x(row, j) = numbering.convert(work(i, j), row);
    }
  }
}

}  // namespace cpu
}  // namespace sluice::kernels
