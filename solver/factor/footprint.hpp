#pragma once

#include "factor/partition.hpp"

namespace sluice {

/// The most memory that factoring a tree and solving with it take, if no pivot is delayed. In bytes.
struct Footprint {
  Offset host = 0;
  Offset device = 0;  ///< On all GPUs together.
};

/// The size of the tree itself. Factors that left the diagonal keep a second, settled tree.
Offset tree_bytes(const AssemblyTree& tree);

Footprint forecast_footprint(const AssemblyTree& tree, const Partition& partition, const Target& target);

}  // namespace sluice
