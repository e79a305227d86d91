// Adds a child's contribution block to its parent.
#pragma once

#include "cpu/vector/simd.hpp"
#include "sluice/kernels/front.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// A stretch of a row map, sorted into whole vectors of consecutive rows and single rows, so that adding a column takes
/// two loops without a branch.
template <class T>
class RowMoves {
 public:
  /// Takes rows from `begin` on, until `end` or until it is full, and leaves out those that fall outside the `height`
  /// rows from `first_row`. Returns where it stopped.
  Index gather(const Index* map, Index begin, Index end, Index first_row, Index height) {
    vector_count_ = single_count_ = 0;
    Index i = begin;
    while (i < end && vector_count_ < capacity && single_count_ < capacity) {
      const Index to = map[i] - first_row;
      if (to < 0 || to >= height) {
        ++i;
      } else if (i + lanes<T> <= end && to + lanes<T> <= height && consecutive(map + i)) {
        vectors_[vector_count_++] = {i, to};
        i += lanes<T>;
      } else {
        singles_[single_count_++] = {i++, to};
      }
    }
    return i;
  }

  bool empty() const { return vector_count_ + single_count_ == 0; }

  SLUICE_INLINE void add(const T* source, T* target) const {
    for (Index k = 0, count = vector_count_; k < count; ++k) {
      const Move move = vectors_[k];
      store(target + move.to, load(target + move.to) + load(source + move.from));
    }
    for (Index k = 0; k < single_count_; ++k) target[singles_[k].to] += source[singles_[k].from];
  }

 private:
  struct Move {
    Index from;
    Index to;
  };
  static constexpr Index capacity = 512;

  static bool consecutive(const Index* map) {
    bool all = true;
    SLUICE_UNROLL for (Index k = 1; k < lanes<T>; ++k) all &= map[k] == map[0] + k;
    return all;
  }

  Move vectors_[capacity];
  Move singles_[capacity];
  Index vector_count_ = 0;
  Index single_count_ = 0;
};

template <class T>
void extend_add(ConstView<T> source, const Index* row_map, const Index* col_map, Index first_col, View<T> target,
                Index first_row) {
  if (target.empty()) return;
  RowMoves<T> moves;
  for (Index i = 0; i < source.rows;) {
    i = moves.gather(row_map, i, source.rows, first_row, target.rows);
    for (Index j = 0; j < source.cols && !moves.empty(); ++j) {
      const Index col = col_map[j] - first_col;
      if (col >= 0 && col < target.cols) moves.add(source.column(j), target.column(col));
    }
  }
}

/// For a block too small to pay for sorting its rows. The first `head` of them, and no others, go to pivot rows.
template <class T>
void extend_add_small(View<const T> source, const Index* row_map, const Index* col_map, Index head,
                      FrontView<T> target) {
  for (Index j = 0; j < source.cols; ++j) {
    const Index col = col_map[j];
    const bool in_panel = col < target.pivots;
    T* top = in_panel ? target.panel_view().column(col) : target.upper_view().column(col - target.pivots);
    T* bottom = in_panel ? top + target.pivots : target.contribution_view().column(col - target.pivots);
    const T* from = source.column(j);
    for (Index i = 0; i < head; ++i) top[row_map[i]] += from[i];
    for (Index i = head; i < source.rows; ++i) bottom[Offset{row_map[i]} - target.pivots] += from[i];
  }
}

template <class T>
void extend_add_front(ConstView<T> source, const Index* row_map, const Index* col_map, FrontView<T> target) {
  constexpr Index small = 24;
  if (source.rows <= small) {
    Index head = 0;
    Index head_end = 0;
    for (Index i = 0; i < source.rows; ++i) {
      head += row_map[i] < target.pivots ? 1 : 0;
      head_end = row_map[i] < target.pivots ? i + 1 : head_end;
    }
    if (head == head_end) return extend_add_small(source, row_map, col_map, head, target);
  }
  extend_add(source, row_map, col_map, 0, target.panel_view(), 0);
  extend_add(source, row_map, col_map, target.pivots, target.upper_view(), 0);
  extend_add(source, row_map, col_map, target.pivots, target.contribution_view(), target.pivots);
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
