#include "factor/footprint.hpp"

#include <algorithm>

#include "factor/block_layout.hpp"

namespace sluice {
namespace {

template <class U>
Offset bytes_of(const Array<U>& array) {
  return static_cast<Offset>(array.size() * sizeof(U));
}

/// The scalars in use at the worst moment, when the parts run in order and the other workers are on the next ones.
Offset peak_entries(const AssemblyTree& tree, const Partition& partition, const Target& target) {
  const FormSizes& sizes = sizes_of(tree);
  std::vector<Offset> factors(partition.parts.size());
  Offset work_vectors = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Front& front = tree.fronts[f];
    const Part& part = partition.parts[partition.part_of[f]];
    const Offset packed = sizes.packed_entries(front.pivots, front.border);
    // Tiles keep of a triangle little more than its entries.
    const Offset tiled = sizes.entries(front.pivots, front.border) + Offset{front.pivots} * part.tiling.panel_width / 2;
    factors[partition.part_of[f]] += part.schedule == Part::Schedule::large ? std::min(packed, tiled) : packed;
    work_vectors += front.order();
  }
  const auto blocks = [&](const std::vector<Index>& crossings) {
    Offset entries = 0;
    for (const Index c : crossings) {
      const Crossing& crossing = partition.crossings[c];
      const Part& from = partition.parts[crossing.from];
      const Offset order = tree.fronts[crossing.front].border;
      const bool lower = tree.is_symmetric() && from.schedule == Part::Schedule::large;
      entries += order * (lower ? std::min(order, (order + from.tiling.border_width) / 2) : order) / from.ranks();
    }
    return entries;
  };
  Offset kept = 0;
  Offset peak = 0;
  for (Index p = 0; p < count(partition.parts); ++p) {
    const Part& part = partition.parts[p];
    Offset passing = 0;  // what the part needs only while it runs
    if (part.schedule == Part::Schedule::subtree)
      passing = target.threads * BlockLayout(tree, partition, part, sizes).stack_entries;
    if (part.schedule == Part::Schedule::forest) passing = part.working_entries / 2;
    kept += factors[p] / part.ranks() + blocks(part.outputs);
    // A large front drops its children's tiles while it makes its own.
    peak = std::max(peak, kept + passing - (part.schedule == Part::Schedule::large ? blocks(part.inputs) / 2 : 0));
    kept -= blocks(part.inputs);
  }
  return std::max(peak, kept + work_vectors);
}

}  // namespace

Offset tree_bytes(const AssemblyTree& tree) {
  return bytes_of(tree.entries) + bytes_of(tree.row_maps) + bytes_of(tree.col_maps) + 2 * bytes_of(tree.row_order) +
         bytes_of(tree.fronts) + bytes_of(tree.child_starts) + bytes_of(tree.children);
}

Footprint forecast_footprint(const AssemblyTree& tree, const Partition& partition, const Target& target) {
  constexpr Offset bookkeeping_per_front = 48;
  // The solves on the CPU keep the rows of each border.
  const Offset indices =
      tree_bytes(tree) + (target.gpus == 0 ? bytes_of(tree.row_maps) : 0) + bookkeeping_per_front * count(tree.fronts);
  const Offset all = indices + peak_entries(tree, partition, target) * target.scalar_bytes;
  if (target.gpus == 0) return {all, 0};
  const Offset capacity = target.gpus * target.gpu_entries * target.scalar_bytes;
  // What is paged out keeps its host copy when it comes back, so in the end the host holds all the factors.
  return all <= capacity ? Footprint{indices, all} : Footprint{all, capacity};
}

}  // namespace sluice
