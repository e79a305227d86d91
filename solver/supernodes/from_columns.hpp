#pragma once

#include "column/column_factors.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// The factors of the column LU, with a supernode for each pivot.
template <class T>
SharedSupernodes<T> supernodes_of(runtime::Runtime& rt, const ColumnMatrix& matrix, ColumnFactors<T>& factors,
                                  const Scaling& scaling);

}  // namespace sluice
