// Which ranks factor which fronts.
#pragma once

#include "factor/form.hpp"
#include "symbolic/cost_model.hpp"

namespace sluice::distributed {

/// What a mapping is made for.
struct Cluster {
  int ranks = 1;
  Machine machine{};  ///< Of one rank.
  bool complex = false;
  Index block_size = none;    ///< The user's, if any.
  int grid_rows = 0;          ///< Of the grid of all ranks, if the user chose it.
  Index forced_order = none;  ///< For tests: all ranks are used, and share fronts of a higher order at no cost.
};

/// A front that is dealt out block-cyclically over a grid.
struct SharedFront : Tiling {
  Index front;
};

/// Whole subtrees belong to single ranks, and the fronts above them are shared. The ranks that work on a front also
/// work on its parent.
struct Mapping {
  Array<int> owner;                 ///< For each front; `none` if it is shared.
  std::vector<SharedFront> shared;  ///< In the order in which the ranks take them: a front comes after its children.
};

/// The seconds that one rank is predicted to take for a front of the tree.
double front_seconds(const AssemblyTree& tree, const Front& front, const Cluster& cluster);

/// How many of the ranks have enough to do.
int ranks_worth_using(const AssemblyTree& tree, const Cluster& cluster);

/// How so many ranks, from `first` on, share front f.
SharedFront share_front(const AssemblyTree& tree, Index f, int first, int ranks, const Cluster& cluster);
/// Puts them in the order that a `Mapping` has.
void sort_by_turn(std::vector<SharedFront>& shared);

Mapping map_tree(const AssemblyTree& tree, const Cluster& cluster);

}  // namespace sluice::distributed
