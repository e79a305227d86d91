// Which ranks factor which fronts.
#pragma once

#include "distributed/grid.hpp"
#include "symbolic/assembly_tree.hpp"
#include "symbolic/cost_model.hpp"

namespace sluice::distributed {

/// What a mapping is made for.
struct Cluster {
  int ranks = 1;
  Machine machine{};  ///< Of one rank.
  bool complex = false;
  Index block_size = none;  ///< The user's, if any. Wider fronts are then shared however little that gains.
  int grid_rows = 0;        ///< Of the grid of all ranks, if the user chose it.
};

/// A front that is dealt out block-cyclically over a grid.
struct Sharing {
  Index front;
  Grid grid;
  Index block_size;
  Index border_width;  ///< A rank's columns of the border are cut into tiles this wide.
};

/// Whole subtrees belong to single ranks, and the fronts above them are shared. The ranks that work on a front also
/// work on its parent.
struct Mapping {
  Array<int> owner;             ///< For each front; `none` if it is shared.
  std::vector<Sharing> shared;  ///< In the order in which the ranks take them: a front comes after its children.
};

/// The seconds that one rank is predicted to take for a front.
double front_seconds(const Front& front, const Cluster& cluster);

/// How many of the ranks have enough to do.
int ranks_worth_using(const AssemblyTree& tree, const Cluster& cluster);

Mapping map_tree(const AssemblyTree& tree, const Cluster& cluster);

}  // namespace sluice::distributed
