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
  /// 2 f for front f of the whole tree, 2 f + 1 for a parent that is added to it, and `none` for a stand-in.
  Array<Offset> keys;
  Scaling scaling;  ///< Of the rank's own rows and columns. `Assigner` leaves it empty.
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
