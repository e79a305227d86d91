// Which columns of a refactorization can be computed side by side.
#pragma once

#include "column/column_factors.hpp"

namespace sluice {

/// The columns are cut into pieces, one for a thread. A column is late if it needs one of an earlier piece, directly or
/// not. The late ones follow on one thread, so every column takes the same steps as it would without a schedule.
struct ReplaySchedule {
  std::vector<Index> cuts;  ///< One more than there are pieces; empty if threads do not pay.
  Array<std::uint8_t> is_late;
};

template <class T>
ReplaySchedule schedule_replay(const ColumnMatrix& matrix, ColumnFactors<T>& factors, int threads);

/// Factors with the pattern and the pivots that `factors` has. Returns false if a pivot fails the threshold.
template <class T>
bool replay(runtime::Runtime& rt, const ColumnMatrix& matrix, const T* values, const FactorRequest& request,
            const ReplaySchedule& schedule, ColumnFactors<T>& factors);

}  // namespace sluice
