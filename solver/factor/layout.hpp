// Which rank holds each row and column of a large front, and where pivoting has moved them. All ranks of the front's
// grid keep the same layout.
#pragma once

#include <span>

#include "factor/grid.hpp"
#include "factor/pivot_log.hpp"

namespace sluice {

/// How a large front is cut up.
struct Tiling {
  Grid grid;
  Index panel_width = 0;   ///< The most columns of a panel, and of a block that is dealt to the grid.
  Index border_width = 0;  ///< The most columns of a tile of the border.
};

/// The rows of a front, dealt to the rows of its grid, or its columns, dealt to the grid's columns. A row or column of
/// the grid is a *line*, and block k goes to line k modulo their number. A *position* counts in the whole front.
struct Axis {
  struct Place {
    int line;
    Index index;  ///< Among the rows or columns of that line.
  };

  std::vector<std::vector<Index>> positions;  ///< For each line, of its rows or columns in their present order.
  std::vector<Index> summed;                  ///< For each line, how many of its first ones are fully summed.
  std::vector<Index> done;                    ///< For each line, how many have given pivots.
  std::vector<Place> places;                  ///< For each position, before any pivoting.

  explicit Axis(int lines) : positions(lines), summed(lines), done(lines) {}
  /// How many of a line's rows or columns have given no pivot so far.
  Index open(int line) const { return count(positions[line]) - done[line]; }
};

/// One block of fully summed columns. It takes its pivots from one line of rows, so no row is swapped between ranks.
struct Panel {
  int row;  ///< The line that gives its pivots.
  int col;  ///< The line that holds it.
  Index first_col;
  Index width;
  Index first_row = 0;       ///< Of its pivots. This and `first_col` count in their lines.
  Index first_pivot = 0;     ///< How many pivots the panels before it found.
  Index found = 0;           ///< Its other columns are delayed.
  Index first_position = 0;  ///< Of its own columns in the front.
  Index carried = 0;         ///< Of its columns, the first so many were rejected by the panel before it.
};

class Layout {
 public:
  /// No pair that is `planned` is split between the panels of a symmetric front.
  Layout(const Tiling& tiling, Index pivots, Index border, bool symmetric = false, PlannedPairs planned = {});

  bool is_symmetric() const { return symmetric_; }
  const Grid& grid() const { return tiling_.grid; }
  Index order() const { return count(rows_.places); }
  Index eliminated() const { return eliminated_; }
  const Axis& rows() const { return rows_; }
  const Axis& cols() const { return cols_; }
  const std::vector<Panel>& panels() const { return panels_; }
  /// The rank that factors a panel.
  int rank_of(const Panel& panel) const { return grid().rank_at(panel.row, panel.col); }
  /// How many rows of panel s a line needs for its updates, when that panel's turn comes. They are the line's open
  /// rows. In a symmetric front all lines need D, so the square of pivots stands above those of the others too.
  Index panel_rows(Index s, int line) const {
    return rows_.open(line) + (symmetric_ && line != panels_[s].row ? panels_[s].width : 0);
  }
  /// The width of the tiles into which a line's columns of the border are cut.
  Index border_width(int line) const;

  /// Notes what pivoting made of panel s. The panels come in order.
  void note(Index s, kernels::PivotRecord<const Index> record);

  /// In a symmetric front a rejected row and column must stay together, after all pivots. So those of panel s, which
  /// has just been noted, become the first of the next panel, and are tried again there. They move to its lines.
  void carry_rejected(Index s);

  /// After the last panel: renumbers the positions as the settled tree will, with the pivots first, then the delayed
  /// rows and columns, then the border. Returns the old position of each fully summed one.
  Pivoting settle();

 private:
  Index even_width(Index size, Index most) const;

  Tiling tiling_;
  bool symmetric_;
  Index border_;
  Axis rows_;
  Axis cols_;
  std::vector<Panel> panels_;
  Index eliminated_ = 0;
  std::vector<std::uint8_t> pairs_;  ///< For each pivot so far.
};

}  // namespace sluice
