// The factors as sparse triangles of the caller's own matrix, with the scaling folded in.
#pragma once

#include "sluice/factors.hpp"
#include "sluice/runtime/runtime.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// L has a unit diagonal. Of L D L' it makes U = D L', with each pair of pivots factored in turn.
template <class T>
Triangles<T> lu_triangles(runtime::Runtime& rt, const Supernodes<T>& factors);

/// For a positive D without pairs.
template <class T>
Triangles<T> cholesky_triangle(runtime::Runtime& rt, const Supernodes<T>& factors);

}  // namespace sluice
