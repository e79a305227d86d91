#include "factor/block_layout.hpp"

#include <algorithm>

namespace sluice {

BlockLayout::BlockLayout(const AssemblyTree& tree, const Partition& partition, const Part& part, const FormSizes& sizes)
    : offsets(part.end - part.begin) {
  const auto stays = [&](Index f) { return tree.fronts[f].parent != none && partition.crossing_of[f] == none; };
  Array<std::uint8_t> stack_of(offsets.size());
  for (Index f = part.end - 1; f >= part.begin; --f) {
    stack_of[f - part.begin] = stays(f) ? 1 - stack_of[tree.fronts[f].parent - part.begin] : 0;
  }
  Offset heights[2] = {0, 0};
  for (Index f = part.begin; f < part.end; ++f) {
    const Front& front = tree.fronts[f];
    const int stack = stack_of[f - part.begin];
    Offset& height = stays(f) ? heights[stack] : output_entries;
    offsets[f - part.begin] = stack == 0 ? height : -(height + square(front.border));
    height += square(front.border);
    stack_entries = std::max(stack_entries, heights[0] + heights[1]);
    for (const Index child : tree.children_of(f)) {
      if (stays(child)) heights[1 - stack] -= square(tree.fronts[child].border);
    }
    factor_entries += sizes.packed_entries(front.pivots, front.border);
  }
}

}  // namespace sluice
