// Adds a child's contribution block to its parent.
#pragma once

#include "cpu/vector/lanes.hpp"
#include "sluice/kernels/cpu.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// A stretch of a row map, sorted by the vectors of the target that its rows fall into, so that adding a column takes
/// two loops without a branch. Rows past the target's last whole vector go one by one.
template <class T>
class RowMoves {
 public:
  /// Takes rows from `begin` on, until `end` or until it is full, and leaves out those that fall outside the `height`
  /// rows from `first_row`. Returns where it stopped.
  SLUICE_INLINE Index gather(const Index* map, Index begin, Index end, Index first_row, Index height) {
    const Index whole = height / lanes<T> * lanes<T>;
    first_vector_ = vector_count_ = single_count_ = 0;
    Index i = begin;
    while (i < end && vector_count_ < capacity) {
      const Index to = map[i] - first_row;
      if (to < 0 || to >= whole) {
        if (to >= 0 && to < height) singles_[single_count_++] = {i, to};
        ++i;
        continue;
      }
      const Index from = i;
      const Index start = to & -lanes<T>;
      unsigned chosen = 1U << (to - start);
      while (++i < end && map[i] > map[i - 1] && map[i] - first_row - start < lanes<T>) {
        chosen |= 1U << (map[i] - first_row - start);
      }
      vectors_[vector_count_++] = {ChosenLanes<T>(chosen), from, start};
    }
    return i;
  }

  bool empty() const { return vector_count_ + single_count_ == 0; }

  /// From now on, leaves out the vectors that hold only rows before this one.
  SLUICE_INLINE void skip_to(Index row) {
    while (first_vector_ + 1 < vector_count_ && vectors_[first_vector_ + 1].from <= row) ++first_vector_;
  }

  /// Several columns at a time share the loads of the moves, and keep more cache misses in flight.
  template <int Cols>
  SLUICE_INLINE void add(const T* const* source_columns, T* const* target_columns) const {
    const T* sources[Cols];
    T* targets[Cols];
    SLUICE_UNROLL for (int j = 0; j < Cols; ++j) sources[j] = source_columns[j], targets[j] = target_columns[j];
    for (const VectorMove *next = vectors_ + first_vector_, *end = vectors_ + vector_count_; next != end; ++next) {
      const VectorMove move = *next;
      Vector<T> sums[Cols];
      SLUICE_UNROLL for (int j = 0; j < Cols; ++j) sums[j] =
          load(targets[j] + move.to) + move.chosen.get(sources[j] + move.from);
      SLUICE_UNROLL for (int j = 0; j < Cols; ++j) store(targets[j] + move.to, sums[j]);
    }
    for (Index k = 0; k < single_count_; ++k) {
      const SingleMove move = singles_[k];
      SLUICE_UNROLL for (int j = 0; j < Cols; ++j) targets[j][move.to] += sources[j][move.from];
    }
  }

 private:
  struct VectorMove {
    ChosenLanes<T> chosen;
    Index from;
    Index to;
  };
  struct SingleMove {
    Index from;
    Index to;
  };
  static constexpr Index capacity = 512;

  Index first_vector_ = 0;
  Index vector_count_ = 0;
  Index single_count_ = 0;
  SingleMove singles_[lanes<T>];
  VectorMove vectors_[capacity];
};

/// `extend_add`. With `Lower`, it may leave out what lies above the diagonal of the source.
template <bool Lower, class T>
SLUICE_INLINE void add_mapped(const ConstView<T>& source, const Index* row_map, const Index* col_map, Index first_col,
                              const View<T>& target, Index first_row) {
  if (target.empty()) return;
  const View<const T> from = {source.data, source.rows, source.cols, source.stride};
  const View<T> to = {target.data, target.rows, target.cols, target.stride};
  constexpr int together = 4;
  RowMoves<T> moves;
  for (Index i = 0; i < from.rows;) {
    i = moves.gather(row_map, i, from.rows, first_row, to.rows);
    if (moves.empty()) continue;
    const T* sources[together];
    T* targets[together];
    int waiting = 0;
    for (Index j = 0; j < from.cols && (!Lower || j < i); ++j) {
      const Index col = col_map[j] - first_col;
      if (col < 0 || col >= to.cols) continue;
      if (Lower && waiting == 0) moves.skip_to(j);
      sources[waiting] = from.column(j);
      targets[waiting] = to.column(col);
      if (++waiting < together) continue;
      moves.template add<together>(sources, targets);
      waiting = 0;
    }
    for (int j = 0; j < waiting; ++j) moves.template add<1>(sources + j, targets + j);
  }
}

template <class T>
void extend_add(const ConstView<T>& source, const Index* row_map, const Index* col_map, Index first_col,
                const View<T>& target, Index first_row) {
  add_mapped<false, T>(source, row_map, col_map, first_col, target, first_row);
}

template <class T>
void extend_add_lower(const ConstView<T>& source, const Index* map, Symmetry symmetry, Index first,
                      const View<T>& target) {
  const Index rows = disordered_rows(map, source.rows, source.cols);
  const Index cols = std::min(rows, source.cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = j; i < rows && map[j] >= first; ++i) {
      const bool flips = map[i] < map[j];
      const Index col = (flips ? map[i] : map[j]) - first;
      if (col < 0 || col >= target.cols) continue;
      target((flips ? map[j] : map[i]) - first, col) += flips ? mirror_of(source(i, j), symmetry) : source(i, j);
    }
  }
  if (rows > 0) extend_add(source.block(rows, 0, source.rows - rows, cols), map + rows, map, first, target, first);
  const View<const T> rest = source.block(cols, cols, source.rows - cols, source.cols - cols);
  if (!rest.empty()) add_mapped<true, T>(rest, map + cols, map + cols, first, target, first);
}

template <class T>
void extend_add_front(ConstView<T> source, const Index* row_map, const Index* col_map, FrontView<T> target) {
  extend_add(source, row_map, col_map, 0, target.panel_view(), 0);
  extend_add(source, row_map, col_map, target.pivots, target.upper_view(), 0);
  if (target.contribution == nullptr) return;
  extend_add(source, row_map, col_map, target.pivots, target.contribution_view(), target.pivots);
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
