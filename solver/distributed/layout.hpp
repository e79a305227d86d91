// Where the rows and columns of a shared front lie, and what pivoting has made of them. All its ranks keep the same.
#pragma once

#include <span>

#include "core/types.hpp"
#include "distributed/mapping.hpp"
#include "sluice/kernels/pivot_record.hpp"

namespace sluice::distributed {

/// The rows of a front over the rows of a grid, or its columns over the grid's columns: block k goes to line k modulo
/// their number. A position is where a row or column stood in the front when it was assembled.
struct Axis {
  struct Place {
    int line;
    Index index;
  };

  std::vector<std::vector<Index>> positions;  ///< For each line, of its rows or columns as they now stand.
  std::vector<Index> summed;                  ///< For each line, how many of its first ones are fully summed.
  std::vector<Place> places;                  ///< For each position, as assembled.

  Axis(std::span<const Index> block_starts, Index pivots, int lines);
};

/// Block s of the fully summed columns, which finds its pivots in line s of the rows.
struct Panel {
  int row;
  int col;
  Index first_col;  ///< In its line.
  Index width;
  Index first_row = 0;  ///< Of its pivots, in their line.
  Index found = 0;
};

class Layout {
 public:
  Layout(const Sharing& sharing, Index pivots, Index border);

  const Grid& grid() const { return grid_; }
  Index order() const { return count(rows_.places); }
  Index pivots() const { return pivots_; }
  const Axis& rows() const { return rows_; }
  const Axis& cols() const { return cols_; }
  const std::vector<Panel>& panels() const { return panels_; }

  int rank_of(const Panel& panel) const { return grid_.rank_at(panel.row, panel.col); }
  /// How many rows of a line have become pivot rows, and how many have not.
  Index done_rows(int line) const { return done_[line]; }
  Index open_rows(int line) const { return count(rows_.positions[line]) - done_[line]; }

  /// Notes what the search made of panel s. The panels come in order.
  void note(Index s, kernels::PivotRecord<const Index> record);

  /// The arithmetic that falls to one place of the grid in the step of panel s, which must be the last one noted.
  double step_flops(Index s, int row, int col) const;

  /// The positions of a panel's pivots.
  std::span<const Index> pivot_rows(const Panel& panel) const;
  std::span<const Index> pivot_cols(const Panel& panel) const;

  /// Once all panels are noted: all positions, as the pivots in order, then those delayed, then the border.
  std::vector<Index> final_rows() const;
  std::vector<Index> final_cols() const;
  Index eliminated() const;

 private:
  Layout(Grid grid, Index pivots, const std::vector<Index>& block_starts);

  Grid grid_;
  Index pivots_;
  Axis rows_;
  Axis cols_;
  std::vector<Panel> panels_;
  std::vector<Index> done_;  ///< For each line of rows.
  std::vector<Index> done_cols_;
};

}  // namespace sluice::distributed
