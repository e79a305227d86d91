#pragma once

#include <functional>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// Covers a forest in postorder with calls `visit(begin, end)`, each after those for its nodes' other descendants.
/// Calls that run at once work in disjoint subtrees. The subtree of node k starts at `firsts[k]`. A run of
/// `least_grain` nodes is not divided.
void bottom_up(runtime::Runtime& rt, const Array<Index>& firsts, Index least_grain,
               const std::function<void(Index, Index)>& visit);

}  // namespace sluice
