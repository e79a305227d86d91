// L D L' of a front that one call assembles and factors on the CPU.
#pragma once

#include "factor/form.hpp"

namespace sluice {

/// The entries that `SmallFront::scratch` must have room for.
template <class T>
Offset small_ldl_scratch(Index pivots, Index border);

/// Leaves the outcome in `record`. If it delays pivots, it returns the contribution block, which has grown by them.
template <class T>
std::vector<T> factor_small_ldl(const SmallFront<T>& small, const PivotRule<T>& rule,
                                kernels::PivotRecord<Index> record);

}  // namespace sluice
