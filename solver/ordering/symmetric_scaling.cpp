#include "ordering/symmetric_scaling.hpp"

#include "core/scans.hpp"
#include "ordering/matching.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice {
namespace {

Scaling mean_of(runtime::Runtime& rt, const Scaling& scaling) {
  const auto mean = tabulate<std::int16_t>(rt, count(scaling.rows),
                                           [&](Index i) { return (scaling.rows[i] + scaling.cols[i] + 1) >> 1; });
  return {mean, mean};
}

/// Ruiz's iteration: each step takes the square root of what is left to scale.
template <class T>
Scaling equilibration(runtime::Runtime& rt, SparseView<T> matrix) {
  constexpr int steps = 12;  // enough for the whole range of exponents
  const SparseRows& pattern = matrix.pattern;
  Array<std::int16_t> exponents(pattern.order(), 0);
  for (int step = 0; step < steps; ++step) {
    exponents = tabulate<std::int16_t>(rt, pattern.order(), [&](Index i) {
      std::optional<int> largest;
      for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        if (matrix.values[k] == T{}) continue;
        const int size = std::ilogb(kernels::magnitude(matrix.values[k])) + exponents[i] + exponents[pattern.cols[k]];
        largest = std::max(largest.value_or(size), size);
      }
      return std::clamp(exponents[i] - largest.value_or(0) / 2, -Scaling::largest_exponent, Scaling::largest_exponent);
    });
  }
  return {exponents, exponents};
}

}  // namespace

template <class T>
DiagonalSigns diagonal_signs(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling) {
  const auto diagonal = [&](Index i) -> double {
    const Offset k = matrix.pattern.find(i, i);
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
    return DiagonalSigns{none, least};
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
Scaling scaling_despite_singularity(runtime::Runtime& rt, SparseView<T> matrix) {
  try {
    return mean_of(rt, match_and_scale(rt, matrix, false, 0).scaling);
  } catch (const Error& error) {
    if (error.failure() != Failure::singular) throw;
    return equilibration(rt, matrix);
  }
}

#define SLUICE_INSTANTIATE(T)                                                              \
  template DiagonalSigns diagonal_signs(runtime::Runtime&, SparseView<T>, const Scaling&); \
  template Scaling symmetric_scaling(runtime::Runtime&, SparseView<T>, const Scaling&);    \
  template Scaling scaling_despite_singularity(runtime::Runtime&, SparseView<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
