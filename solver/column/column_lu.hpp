// The method for matrices whose factors are too sparse for dense fronts to pay.
#pragma once

#include <memory>
#include <stdexcept>

#include "factor/factorization.hpp"
#include "symbolic/analysis.hpp"

namespace sluice {

/// Thrown by the column LU's `factor` when pivoting has made far more work than was forecast, or its numbers near the
/// ends of the exponent range. The multifrontal method copes with both, and is to take over.
struct ColumnLuUnsuited : std::runtime_error {
  ColumnLuUnsuited() : std::runtime_error("the column LU does not suit this matrix") {}
};

/// Keeps a reference to `rt`, and to nothing else.
template <class T>
std::unique_ptr<Factorization<T>> make_column_lu(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling,
                                                 Elimination elimination, bool may_be_reducible = true);

}  // namespace sluice
