// The order in which a GPU solves with the fronts of a forest.
#pragma once

#include "solve/triangular.hpp"

namespace sluice {

struct ForestSchedule {
  Array<kernels::SolveFront> fronts;  ///< The small ones level by level, then the others level by level.
  Array<kernels::SolveChild> children;
  Array<Index> crew_starts;                  ///< In `fronts`. A crew is the small fronts that one thread block takes.
  std::vector<kernels::LargeFronts> levels;  ///< The large fronts of each batch.
  std::vector<kernels::SmallFronts> launches;
};

/// `slots` are those of the `WorkVectors`.
template <class T>
ForestSchedule schedule_forest(const FactorView<T>& view, const Array<Offset>& slots, Index part);

}  // namespace sluice
