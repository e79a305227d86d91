// The choice between the column LU and the multifrontal method.
#pragma once

#include "column/blocks.hpp"
#include "symbolic/analysis.hpp"

namespace sluice {

struct MethodPlan {
  bool by_columns;  ///< If so, `elimination` is for `make_column_lu` alone, and otherwise for `build_fronts`.
  Elimination elimination;
};

/// Orders the matrix, as `plan_elimination` does, for the method with the least predicted time.
template <class T>
MethodPlan plan_method(runtime::Runtime& rt, SparseView<T> matrix, const Matching& matching, const Blocks& blocks,
                       const Options& options, Machine machine, Symmetry symmetry = Symmetry::general);

/// The time of one refactorization by columns, on one core.
double predicted_column_seconds(const Workload& work);

}  // namespace sluice
