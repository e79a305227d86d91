// Tests of factors on a random solution, for the answers that no check of a residual protects.
#pragma once

#include "core/scaling.hpp"
#include "solve/system.hpp"

namespace sluice {

/// What an unrefined solve makes of a right-hand side whose solution is known.
struct Probe {
  /// Its backward error keeps half of the digits. It does not if elimination has let the entries grow.
  bool is_stable;
  /// Its solution loses five digits, even after scaling.
  bool is_ill_conditioned;
  /// It drowns the solution in rounding errors. A singular matrix does that if a pivot is far below even those.
  bool magnifies_rounding;
};

/// `scaling` is that of the factors, and begins with the exponents of the system's own columns.
template <class T>
Probe probe_factors(const HostSystem<T>& system, const Scaling& scaling);

/// Whether a step of refinement shrinks every error severalfold, as far as a few steps from a random one can tell.
/// If so, the inverse of the factors is near that of the matrix. It never is for a singular matrix. A divided
/// system must have the same rows as columns on each rank, and may get a wrong no.
template <class T>
bool refinement_contracts(const HostSystem<T>& system, const Scaling& scaling);

}  // namespace sluice
