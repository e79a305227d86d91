// GMRES with the factors as preconditioner, for solutions that plain refinement cannot improve.
#pragma once

#include "solve/system.hpp"

namespace sluice {

/// Works on x until its componentwise error is at most `target`, a restart no longer halves it, or the steps are
/// spent. x and its `norms` change only for the better. Returns the number of steps.
template <class T>
int improve_by_gmres(const System<T>& system, std::span<const T> b, std::span<T> x, ResidualNorms& norms, double target,
                     int most_steps);

}  // namespace sluice
