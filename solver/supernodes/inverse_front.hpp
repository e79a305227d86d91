#pragma once

#include "sluice/runtime/runtime.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// Completes z, the inverse on a supernode: it has a row for each of the node's columns, and a column for each of its
/// rows. The part of z that belongs to the border alone is given. `scratch` grows as needed.
template <class T>
void invert_supernode(runtime::Runtime& rt, const Supernode<T>& node, Symmetry symmetry, View<T> z, Array<T>& scratch);

}  // namespace sluice
