#pragma once

#include <vector>

#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// What a partition is made for.
struct Target {
  int threads = 1;
  int gpus = 0;             ///< With none, the CPU does everything.
  Offset gpu_entries = 0;   ///< How many scalars fit on one GPU.
  Index block_size = none;  ///< The user's width of a tile, if any. Every wider front is then tiled.
  /// The tree is one rank's part of a larger one: a root may have a border, and may delay pivots.
  bool open_roots = false;
};

/// Fronts that are factored and solved with as a unit.
struct Part {
  enum class Kind {
    subtree,  ///< One CPU task takes the fronts one after the other.
    forest,   ///< Whole subtrees, which a GPU takes in batches, level by level.
    tiled,    ///< One large front, whose tiles are tasks.
  };

  Kind kind;
  Index begin;  ///< Its fronts are those from `begin` to `end` that `Partition::part_of` gives to it.
  Index end;
  int gpu = none;
  double flops = 0;
  Offset working_entries = 0;    ///< A bound on the fronts that it has open at one time.
  std::vector<Index> inputs{};   ///< The crossings that lead into it, ascending.
  std::vector<Index> outputs{};  ///< Those that lead out of it.
};

/// A front whose parent is in another part.
struct Crossing {
  Index front;
  Index from;
  Index to;  ///< `none` for a root with a border.
};

/// The assembly tree, cut into parts. A part comes after all that it takes contributions from.
struct Partition {
  std::vector<Part> parts;
  std::vector<Crossing> crossings;
  Array<Index> part_of;      ///< For each front.
  Array<Index> crossing_of;  ///< For each front; mostly `none`.
  Index panel_width = 0;     ///< Of the tiles that hold pivots.
  Index border_width = 0;    ///< Of the others.
};

Partition partition_tree(const AssemblyTree& tree, const Target& target);

}  // namespace sluice
