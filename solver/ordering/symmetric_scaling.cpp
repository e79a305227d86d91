#include "ordering/symmetric_scaling.hpp"

#include "core/scans.hpp"
#include "ordering/assignment/assignment.hpp"
#include "ordering/matching.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice {
namespace {

Scaling mean_of(runtime::Runtime& rt, const Scaling& scaling) {
  const auto mean = tabulate<std::int16_t>(rt, count(scaling.rows),
                                           [&](Index i) { return (scaling.rows[i] + scaling.cols[i] + 1) >> 1; });
  return {mean, mean};
}

/// The rows that a largest matching leaves out.
template <class T>
Array<Index> unmatched_rows(runtime::Runtime& rt, SparseView<T> matrix) {
  const Array<Level> levels =
      tabulate<Level>(rt, matrix.pattern.entries(), [&](Offset k) { return level_of(matrix.values[k]); });
  return best_assignment(rt, {matrix.pattern, levels}).free_rows;
}

}  // namespace

template <class T>
DiagonalSigns diagonal_signs(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling,
                             std::span<const Offset> places) {
  const auto diagonal = [&](Index i) -> double {
    const Offset k = places.empty() ? matrix.pattern.find(i, i) : places[i];
    return k == none ? 0 : std::real(matrix.values[k]);
  };
  const double sign = std::copysign(1.0, diagonal(0));
  const std::vector<DiagonalSigns> parts = by_chunks(rt, matrix.pattern.order(), [&](Index begin, Index end) {
    double least = HUGE_VAL;
    for (Index i = begin; i < end; ++i) {
      const double entry = sign * diagonal(i);
      if (entry <= 0) return DiagonalSigns{i, 0};
      least = std::min(least, kernels::scaled(entry, 2 * scaling.rows[i]));
    }
    return DiagonalSigns{none, least, sign < 0};
  });
  const auto misfit = std::ranges::find_if(parts, [](const DiagonalSigns& part) { return part.misfit != none; });
  return misfit != parts.end() ? *misfit : std::ranges::min(parts, {}, &DiagonalSigns::least);
}

template <class T>
Scaling symmetric_scaling(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling) {
  Scaling mean = mean_of(rt, scaling);
  if (diagonal_signs(rt, matrix, mean).misfit == none) return mean;
  sink_long_rows(rt, matrix, mean);
  mean.cols = mean.rows;
  return mean;
}

template <class T>
Mirrored<T>::Mirrored(SparseView<T> matrix) {
  for (Index i = 0; i < matrix.pattern.order(); ++i) {
    const auto add = [&](Index j) {
      const Offset k = matrix.pattern.find(std::max(i, j), std::min(i, j));
      pattern.cols.push_back(j);
      values.push_back(k == none ? T{} : kernels::conjugate_if(i < j, matrix.values[k]));
    };
    bool has_diagonal = false;
    for (const Index j : matrix.pattern.row(i)) {
      if (j >= i && !std::exchange(has_diagonal, true)) add(i);
      if (j != i && matrix.pattern.find(j, i) != none) add(j);
    }
    if (!has_diagonal) add(i);
    pattern.starts.push_back(std::ssize(values));
  }
}

/// In a symmetric matrix, the matched rows and the same columns have a complete matching of their own, and the other
/// rows have entries in those columns alone (Duff and Pralet).
template <class T>
Scaling Mirrored<T>::scaling(runtime::Runtime& rt) const {
  const Array<Index> unmatched = unmatched_rows<T>(rt, {pattern, values});
  Array<T> regular = values;
  for (const Index i : unmatched) {
    for (const Index j : pattern.row(i)) regular[pattern.find(i, j)] = regular[pattern.find(j, i)] = T(i == j ? 1 : 0);
  }
  Array<std::int16_t> exponents = mean_of(rt, match_and_scale<T>(rt, {pattern, regular}, false, 0).scaling).rows;
  for (const Index i : unmatched) {
    std::optional<int> largest;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (values[k] == T{}) continue;
      const int size = std::ilogb(kernels::magnitude(values[k])) + exponents[pattern.cols[k]];
      largest = std::max(largest.value_or(size), size);
    }
    exponents[i] = static_cast<std::int16_t>(
        std::clamp(-largest.value_or(0), -Scaling::largest_exponent, Scaling::largest_exponent));
  }
  return {exponents, exponents};
}

#define SLUICE_INSTANTIATE(T)                                                                                       \
  template DiagonalSigns diagonal_signs(runtime::Runtime&, SparseView<T>, const Scaling&, std::span<const Offset>); \
  template Scaling symmetric_scaling(runtime::Runtime&, SparseView<T>, const Scaling&);                             \
  template struct Mirrored<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
