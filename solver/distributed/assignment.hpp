// What one rank is to factor of a mapped tree, in a form that needs nothing of the rest.
#pragma once

#include "core/scaling.hpp"
#include "distributed/mapping.hpp"

namespace sluice::distributed {

/// A rank's unknowns are the planned pivots of its own fronts, and of the shared fronts whose grids it begins.
struct Assignment {
  /// Its fronts, arranged as `Target` describes. The orders have `none` for the unknowns of other ranks.
  AssemblyTree tree;
  Array<Index> stand_ins;  ///< The front of the whole tree that each stands for.
  Array<Tiling> shared;
  /// For the leader alone: 2 f for front f of the whole tree, 2 f + 1 for a parent that is added to it, and `none` for
  /// a stand-in.
  Array<Offset> keys;

  /// `EquationCutter` fills these in. It also makes the tree count the rank's own rows, columns and values.
  Scaling scaling;
  Array<Index> names;  ///< The matrix's column for each of the rank's.

  template <class Visit>
  void for_each_array(Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(
        tree.row_order, tree.col_order, tree.fronts, tree.child_starts, tree.children, tree.row_maps, tree.col_maps,
        tree.entries, tree.pairs, tree.open_fronts, stand_ins, shared, scaling.rows, scaling.cols, names);
  }
};

/// Cuts a mapped tree into assignments.
class Assigner {
 public:
  Assigner(const AssemblyTree& tree, const Mapping& mapping, int ranks);

  Assignment of(int rank);

 private:
  void add_front(Index f, bool own_unknowns, Assignment& own);

  const AssemblyTree& tree_;
  const Mapping& mapping_;
  std::vector<std::vector<Index>> fronts_of_;  ///< Each rank's own.
  Array<Grid> grids_;                          ///< The ranks that hold each front.
  Array<Index> index_;                         ///< Of each front, in the last assignment that had it or a stand-in.
};

}  // namespace sluice::distributed
