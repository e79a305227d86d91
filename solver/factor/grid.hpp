#pragma once

#include <vector>

namespace sluice {

/// Consecutive ranks, arranged row after row. One rank by itself is a 1 x 1 grid.
struct Grid {
  int first = 0;
  int rows = 1;
  int cols = 1;

  int size() const { return rows * cols; }
  bool contains(int rank) const { return rank >= first && rank < first + size(); }
  int rank_at(int row, int col) const { return first + row * cols + col; }
  int row_of(int rank) const { return (rank - first) / cols; }
  int col_of(int rank) const { return (rank - first) % cols; }

  std::vector<int> ranks() const { return every(first, 1, size()); }
  std::vector<int> ranks_in_row(int row) const { return every(rank_at(row, 0), 1, cols); }
  std::vector<int> ranks_in_col(int col) const { return every(rank_at(0, col), cols, rows); }

 private:
  static std::vector<int> every(int start, int step, int count) {
    std::vector<int> list(count);
    for (int i = 0; i < count; ++i) list[i] = start + i * step;
    return list;
  }
};

}  // namespace sluice
