// Entries of the inverse on the pattern of the factors, by Takahashi's equations. They go from the root down: the
// inverse on a supernode's rows and columns follows from its factors and the inverse on its border, which is a part of
// its parent's.
#pragma once

#include "sluice/runtime/runtime.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// Sets values[k] to entry (j, i) of the inverse, for each entry k of `wanted`, which is (i, j). Returns false if the
/// supernodes are no tree, in which each border lies within the parent's pivots and border. Fronts always are.
template <class T>
bool select_inverse(runtime::Runtime& rt, const Supernodes<T>& factors, const SparseRows& wanted, std::span<T> values);

}  // namespace sluice
