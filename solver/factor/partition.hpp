// The choice of a schedule for each front.
#pragma once

#include <vector>

#include "factor/form.hpp"

namespace sluice {

/// What a partition is made for.
struct Target {
  int threads = 1;
  int gpus = 0;            ///< With none, the CPU does everything.
  Offset gpu_entries = 0;  ///< How many scalars fit on one GPU.
  Offset scalar_bytes = sizeof(double);
  Index block_size = none;  ///< The user's width of a tile, if any.
  /// For tests: every front of a higher order is large, and subtrees are cut finely, however little that gains.
  Index forced_order = none;

  /// Across ranks, a rank's tree has its own fronts first, then `stand_ins`, then one for each tiling in `shared`.
  /// A stand-in is an empty front that stands for a child of a shared front which only other ranks hold.
  int rank = 0;
  Index stand_ins = 0;
  std::vector<Tiling> shared{};
};

/// Fronts that are factored, and solved with, as a unit.
struct Part {
  enum class Schedule {
    subtree,  ///< One CPU task takes the fronts one after the other.
    forest,   ///< Whole subtrees, which a GPU takes in batches, level by level.
    large,    ///< One front in tiles, on one rank or shared by a grid of them.
  };

  Schedule schedule;
  Index begin;  ///< Its fronts are those from `begin` to `end` that `Partition::part_of` gives to it.
  Index end;
  int gpu = none;
  Tiling tiling{};
  double flops = 0;              ///< Those that fall to this rank.
  Offset working_entries = 0;    ///< A bound on the fronts that it has open at one time.
  std::vector<Index> inputs{};   ///< The crossings that lead into it, ascending.
  std::vector<Index> outputs{};  ///< Those that lead out of it.

  int ranks() const { return tiling.grid.size(); }
};

/// A front whose parent is in another part.
struct Crossing {
  Index front;
  Index from;  ///< The front's part.
  Index to;    ///< Its parent's.
};

/// The assembly tree, cut into parts. A part comes after all that it takes contributions from.
struct Partition {
  std::vector<Part> parts;  ///< Those that ranks share come last.
  std::vector<Crossing> crossings;
  Array<Index> part_of;      ///< For each front. A stand-in has its parent's.
  Array<Index> crossing_of;  ///< For each front; mostly `none`.
  Index own_fronts = 0;      ///< The first so many are this rank's alone.
  Offset working_limit =
      0;  ///< The entries of open fronts that the GPUs may hold at one time, unless one part needs more.
};

Partition partition_tree(const AssemblyTree& tree, const Target& target);

}  // namespace sluice
