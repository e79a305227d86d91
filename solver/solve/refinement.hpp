// Iterative refinement, on the device that holds the factors.
#pragma once

#include <functional>
#include <limits>

#include "solve/system.hpp"

namespace sluice {

/// The componentwise backward error at which refinement stops: 8e-15 in double precision.
template <class T>
inline constexpr double refinement_target = 36 * static_cast<double>(std::numeric_limits<Real<T>>::epsilon());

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

/// Takes the best solution found for one column, which is that column of x during the call.
template <class T>
using Deliver = std::function<void(Index column, const Data<T>& x, const ResidualNorms& norms)>;

/// Solves for b, and refines each column as far as `Convergence` says. Returns the number of steps.
template <class T>
int solve_and_refine(const System<T>& system, const Data<T>& b, RefinementVectors<T>& vectors, double target,
                     const Deliver<T>& deliver);

/// Whether a step of refinement shrinks every error severalfold, as far as a few steps from a random one can tell.
/// If so, the inverse of the factors is near that of the matrix. It never is for a singular matrix.
template <class T>
bool refinement_contracts(const System<T>& system);

}  // namespace sluice
