// The jobs with which a GPU factors a small forest in one launch; see sluice/kernels/tree_factor.hpp.
#pragma once

#include <span>
#include <vector>

#include "factor/devices.hpp"
#include "sluice/kernels/tree_factor.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// A front of the forest, and where its factors and its contribution block lie.
struct PlacedFront {
  Index front;
  Index storage;
  Offset factors;
  Offset contribution;
};

struct TilePlan {
  Data<kernels::TiledFront> fronts;
  Data<kernels::TileLine> lines;
  Data<kernels::TileJob> jobs;
  Data<kernels::TileSource> sources;
  Data<Entry> entries;
};

/// The fronts ascend, and make up whole subtrees. Their orders are below 2^15.
TilePlan plan_tiles(runtime::Runtime& rt, const AssemblyTree& tree, std::span<const PlacedFront> fronts);

}  // namespace sluice
