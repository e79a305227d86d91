// The matrix and its assembly tree, cut into what each rank needs of them.
//
// A rank's own rows and columns are those of the planned pivots of its fronts, and of the shared fronts whose grids it
// begins. Its ghosts are the other pivots of the fronts that it shares, and those that have an entry in one of its own
// rows or columns. It numbers its own first, in the matrix's order, and then its ghosts by their homes.
#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "distributed/mapping.hpp"
#include "sluice/runtime.hpp"

namespace sluice::distributed {

/// Where a row or a column is some rank's own.
struct Home {
  int rank;
  Index index;

  auto operator<=>(const Home&) const = default;
};

/// A rank's part of the matrix: its own rows and columns, whole, and the entries of the fronts that it shares.
struct Equations {
  Array<Index> rows;  ///< The matrix's number for each, ghosts included.
  Array<Index> cols;
  Array<Home> ghost_rows;
  Array<Home> ghost_cols;
  SparseRows pattern;          ///< The entries of a row are in the matrix's order, and so not sorted.
  Array<Index> ghost_entries;  ///< For each entry of the ghost rows, its place in the matrix's whole row.
  Scaling scaling;

  Index size() const { return count(rows) - count(ghost_rows); }

  template <class Visit>
  void for_each_array(Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(rows, cols, ghost_rows, ghost_cols, pattern.starts, pattern.cols,
                                                   ghost_entries, scaling.rows, scaling.cols);
  }
};

/// The fronts that a rank holds, without index maps, in the numbers of its `Equations`.
///
/// Each child of theirs that it does not hold is a *stump*, which stands for that whole subtree. The pivots of a stump
/// are the ghosts in the subtree and one more, which is made up: its row has an entry in each column of the border.
struct Branch {
  AssemblyTree tree;
  Mapping mapping;
  Array<Index> originals;  ///< The number of each front in the whole tree.
  SparseRows made_up;      ///< Those rows. They are numbered after the ghosts.

  template <class Visit>
  void for_each_array(Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(tree.row_order, tree.col_order, tree.fronts, tree.child_starts,
                                                   tree.children, tree.pairs, tree.open_fronts, mapping.owner,
                                                   mapping.shared, originals, made_up.starts, made_up.cols);
  }
};

/// All that a rank needs to make its fronts.
struct RankPlan {
  Equations equations;
  Branch branch;
};

/// Keeps references to its arguments. The tree needs no index maps.
class Cutter {
 public:
  Cutter(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, const AssemblyTree& tree,
         const Mapping& mapping, int ranks);

  RankPlan cut(int rank) const;
  /// Whether sorting the rows and the columns by their homes turns the sign of the determinant.
  bool turns_sign() const;

 private:
  /// A shared front, or the whole subtree of one rank.
  struct Piece {
    Index first_front;
    Index root;
    Index end;  ///< The place after its last pivot.
    Grid grid;
    Index parent = none;    ///< Among the pieces.
    Array<Index> border{};  ///< The places of its root's border, ascending.
  };

  /// The rows or the columns.
  struct Side {
    Array<Home> homes;
    Array<Index> places;
    std::vector<Array<Index>> of_rank;
  };

  /// An entry, by its row and its place in that.
  using Spot = std::pair<Index, Index>;

  void find_pieces();
  Side side_of(const Array<Index>& order, int ranks) const;
  void scan_entries();
  void complete_borders();
  Index piece_at(Index place) const;
  bool is_shared(const Piece& piece) const { return mapping_.owner[piece.root] == none; }
  const Side& rows() const { return rows_; }
  const Side& cols() const { return cols_.homes.empty() ? rows_ : cols_; }

  class Rank;

  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  const Scaling& scaling_;
  const AssemblyTree& tree_;
  const Mapping& mapping_;
  std::vector<Piece> pieces_;  ///< In postorder.
  Side rows_;
  Side cols_;                        ///< Empty if it equals the rows.
  std::vector<Array<Spot>> strays_;  ///< For each rank, the entries of its columns in the rows of others.
};

}  // namespace sluice::distributed
