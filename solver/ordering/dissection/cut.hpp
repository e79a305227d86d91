#pragma once

#include "ordering/dissection/part.hpp"
#include "ordering/dissection/random.hpp"

namespace sluice::dissection {

/// The last separator above a part that a level set found as well as the multilevel method did.
struct Precedent {
  double cost = 0;  ///< 0 if there is none.
  double weight = 0;

  /// Whether a level set of a smaller part has shrunk as the separators of a mesh do.
  bool vouches_for(const Separator& level) const;
};

/// What a part knows of the cuts that made it.
struct Lineage {
  Index depth = 0;  ///< The cuts above it, not counting those that only parted components.
  std::uint32_t seed = 0;
  Precedent precedent;

  Lineage of_half(Index side) const { return {depth, branch(seed, 100 + side), precedent}; }
};

/// Finds a separator of a part, with an effort that suits what is at stake. Leaves the landmarks and the lineage as
/// the halves should inherit them.
Separator cut(Runtime& runtime, const Graph& graph, Part& part, Lineage& lineage, double flops_a_second);

}  // namespace sluice::dissection
