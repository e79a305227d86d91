#pragma once

#include "core/array.hpp"
#include "core/types.hpp"

namespace sluice {

/// The elimination tree, in postorder. A node is a run of pivots that stay together.
struct EliminationTree {
  Array<Index> parents;
  Array<Index> pivots;
  Array<Index> borders;  ///< How many later rows each node's columns of L reach.

  Index nodes() const { return count(parents); }
};

}  // namespace sluice
