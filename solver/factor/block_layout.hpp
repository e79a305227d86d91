#pragma once

#include "factor/partition.hpp"

namespace sluice {

/// Where the contribution blocks of a subtree task lie. Delayed pivots do not change their sizes.
///
/// Those that leave the part follow each other in its output. The others are on two stacks, which grow toward each
/// other from the ends of one buffer: a front's block is on the one and its children's are on the other, so that
/// nothing has to be moved when they are popped.
struct BlockLayout {
  Array<Offset> offsets;  ///< For each front. Negative ones count from the end of the stacks' buffer.
  Offset stack_entries = 0;
  Offset output_entries = 0;
  Offset factor_entries = 0;

  BlockLayout(const AssemblyTree& tree, const Partition& partition, const Part& part, const FormSizes& sizes);
};

}  // namespace sluice
