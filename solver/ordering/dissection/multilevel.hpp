#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

struct MultilevelPlan {
  Index trials = 1;  ///< How often the coarser levels are tried, each time with other clusters.
  std::uint32_t seed = 0;
};

/// Coarsens the graph, separates the coarsest, and refines that separator on each level on the way back.
Separator multilevel_separator(Runtime& runtime, const Graph& graph, const MultilevelPlan& plan);

}  // namespace sluice::dissection
