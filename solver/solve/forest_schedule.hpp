// The order in which a GPU solves with the fronts of a forest.
#pragma once

#include "solve/triangular.hpp"

namespace sluice {

struct ForestSchedule {
  struct Level {
    Index first_small = 0;
    Index small = 0;
    kernels::LargeFronts large;
  };

  Array<kernels::SolveFront> fronts;  ///< The small ones level by level, then the others level by level.
  Array<kernels::SolveChild> children;
  Array<Index> crew_starts;
  std::vector<Level> levels;  ///< One for each batch.
  std::vector<kernels::SmallFronts> launches;
};

/// `slots` are those of the `WorkVectors`.
template <class T>
ForestSchedule schedule_forest(const SolveInputs<T>& inputs, const Array<Offset>& slots, Index part);

}  // namespace sluice
