// The choice between the column LU and the multifrontal method.
#pragma once

#include "column/survey.hpp"

namespace sluice {

struct MethodPlan {
  bool by_columns;  ///< If so, `elimination` is for `make_column_lu` alone, and otherwise for `build_fronts`.
  Elimination elimination;
};

/// Orders the matrix, as `plan_elimination` does, for the method with the least predicted time. Uses up the
/// survey's elimination.
template <class T>
MethodPlan plan_method(runtime::Runtime& rt, SparseView<T> matrix, Survey& survey, const Options& options,
                       Machine machine, Symmetry symmetry = Symmetry::general);

/// Whether a refactorization is predicted to be quicker by columns than by fronts.
bool columns_are_quicker(const Workload& work, Machine machine);

/// The time of one refactorization by columns, on one core.
double predicted_column_seconds(const Workload& work);

}  // namespace sluice
