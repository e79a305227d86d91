// Iterative refinement, on the device that holds the factors.
#pragma once

#include <functional>

#include "solve/convergence.hpp"
#include "solve/system.hpp"

namespace sluice {

/// The vectors for a block of right-hand sides. They are kept from solve to solve, and so is their storage.
template <class T>
struct RefinementVectors {
  Data<T> x;
  Data<T> last_x;
  Data<T> residual;
  Data<T> correction;
  Data<ResidualNorms> norms;  ///< One for each column.

  RefinementVectors() = default;
  RefinementVectors(const System<T>& system, Index columns);

  Index columns() const { return norms ? count(norms) : 0; }
};

/// Takes the best solution found for one column, which starts at `offset` in x for a task that is submitted during the
/// call.
template <class T>
using Deliver = std::function<void(Index column, const Data<T>& x, Offset offset, const ResidualNorms& norms)>;

/// Sees each iterate of a single column before its check is known, so that both can come back from a GPU together.
template <class T>
using Preview = std::function<void(const Data<T>& x)>;

/// Solves for b, and refines each column as far as `Convergence` says. Returns the number of steps.
template <class T>
int solve_and_refine(const System<T>& system, const Data<T>& b, const RefinementVectors<T>& vectors, double target,
                     const Deliver<T>& deliver, const Preview<T>& preview);

}  // namespace sluice
