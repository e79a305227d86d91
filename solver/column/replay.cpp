#include <utility>

#include "column/schedule.hpp"
#include "core/loops.hpp"

namespace sluice {
namespace {

using kernels::magnitude;
using kernels::times;

/// Computes column j from the matrix's column in x, which it leaves zero. Returns whether the pivot passed.
template <class T>
bool replay_column(ColumnFactors<T>& factors, Index j, Index block_start, Real<T> threshold, T* __restrict x) {
  for (const FactorEntry<T>& entry : factors.upper_column(j)) {
    if (entry.row < block_start) continue;
    const T u = x[entry.row];
    for (const FactorEntry<T>& l : factors.lower_column(entry.row)) x[l.row] -= times(l.value, u);
  }
  const Index pivot_row = factors.pivot_rows[j];
  const T pivot = std::exchange(x[pivot_row], T{0});
  const T inverse = factors.inverse_pivots[j] = kernels::quotient(T{1}, pivot);
  for (FactorEntry<T>& u : factors.upper_column(j)) u.value = times(std::exchange(x[u.row], T{0}), inverse);
  bool passed = is_invertible(magnitude(pivot));
  for (FactorEntry<T>& l : factors.lower_column(pivot_row)) {
    const T value = std::exchange(x[l.row], T{0});
    passed &= magnitude(pivot) >= threshold * magnitude(value);
    l.value = times(value, inverse);
  }
  return passed;
}

/// Computes those columns from `begin` to `end` for which `is_due` holds. Returns false as soon as a pivot fails.
template <class T, class IsDue>
bool replay_columns(const ColumnMatrix& matrix, const T* values, Real<T> threshold, ColumnFactors<T>& factors,
                    Index begin, Index end, IsDue is_due) {
  Array<T> x(matrix.order(), T{0});
  const Index* block = &std::ranges::upper_bound(matrix.block_starts, begin)[-1];
  for (Index j = begin; j < end; ++j) {
    if (j == block[1]) ++block;
    if (!is_due(j)) continue;
    matrix.for_each_in_column(j, values, [&](Index row, T value) { x[row] = value; });
    if (!replay_column(factors, j, *block, threshold, x.data())) return false;
  }
  return true;
}

}  // namespace

template <class T>
bool replay(runtime::Runtime& rt, const ColumnMatrix& matrix, const T* values, const FactorRequest& request,
            const ReplaySchedule& schedule, ColumnFactors<T>& factors) {
  const auto threshold = static_cast<Real<T>>(request.threshold);
  const std::vector<Index>& cuts = schedule.cuts;
  if (cuts.empty()) {
    return replay_columns(matrix, values, threshold, factors, 0, matrix.order(), [&](Index j) {
      report_progress(request, j, matrix.order(), factors.flops);
      return true;
    });
  }
  report_progress(request, 0, matrix.order(), factors.flops);
  std::atomic<bool> passed = true;
  parallel_chunks_alike(rt, count(cuts) - 1, 1, [&](Offset piece, Offset /*end*/) {
    const auto is_early = [&](Index j) { return schedule.is_late[j] == 0; };
    if (!replay_columns(matrix, values, threshold, factors, cuts[piece], cuts[piece + 1], is_early)) passed = false;
  });
  const auto is_late = [&](Index j) { return schedule.is_late[j] != 0; };
  return passed && replay_columns(matrix, values, threshold, factors, cuts[1], matrix.order(), is_late);
}

#define SLUICE_INSTANTIATE(T)                                                                                         \
  template bool replay(runtime::Runtime&, const ColumnMatrix&, const T*, const FactorRequest&, const ReplaySchedule&, \
                       ColumnFactors<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
