#include <utility>

#include "column/column_factors.hpp"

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

}  // namespace

template <class T>
bool replay(const ColumnMatrix& matrix, const T* values, const FactorRequest& request, ColumnFactors<T>& factors) {
  Array<T> x(matrix.order(), T{0});
  const auto threshold = static_cast<Real<T>>(request.threshold);
  for (Index block = 0; block < matrix.blocks(); ++block) {
    const Index block_start = matrix.block_starts[block];
    for (Index j = block_start; j < matrix.block_starts[block + 1]; ++j) {
      report_progress(request, j, matrix.order(), factors.flops);
      for (const Entry& entry : matrix.column(j)) x[entry.row] = kernels::scaled(values[entry.source], entry.exponent);
      if (!replay_column(factors, j, block_start, threshold, x.data())) return false;
    }
  }
  return true;
}

#define SLUICE_INSTANTIATE(T) \
  template bool replay(const ColumnMatrix&, const T*, const FactorRequest&, ColumnFactors<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
