// Between a matrix in double precision and its factors in single precision. Numbers are scaled before they are rounded.
#pragma once

#include <cmath>
#include <numbers>

#include "core/loops.hpp"
#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "factor/devices.hpp"
#include "sluice/statistics.hpp"

namespace sluice {

template <class T>
void round_values(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling, Single<T>* to) {
  const SparseRows& pattern = matrix.pattern;
  for_each_row(rt, pattern.starts, [&](Index i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      const int exponent = scaling.rows[i] + scaling.cols[pattern.cols[k]];
      to[k] = static_cast<Single<T>>(kernels::scaled(matrix.values[k], exponent));
    }
  });
}

/// The power of two of a vector's largest entry, after scaling by `exponents`. All of the vector is divided by that,
/// since a residual is far smaller than single precision reaches.
template <class T>
int rounding_shift(runtime::Runtime& rt, const T* vector, std::span<const std::int16_t> exponents) {
  constexpr int least = -Scaling::largest_exponent;
  int shift = least;
  runtime::parallel_chunks(rt, count(exponents), light_grain, [&](Offset begin, Offset end) {
    double largest = 0;
    for (Offset i = begin; i < end; ++i)
      largest = std::max(largest, kernels::magnitude(kernels::scaled(vector[i], exponents[i])));
    raise_to(shift, std::clamp(std::ilogb(largest), least, -least));
  });
  return shift;
}

template <class T>
void round_vector(runtime::Runtime& rt, const T* from, std::span<const std::int16_t> exponents, int shift,
                  Single<T>* to) {
  for_each_index(rt, count(exponents),
                 [&](Offset i) { to[i] = static_cast<Single<T>>(kernels::scaled(from[i], exponents[i] - shift)); });
}

template <class T>
void widen_vector(runtime::Runtime& rt, const Single<T>* from, std::span<const std::int16_t> exponents, int shift,
                  T* to) {
  for_each_index(rt, count(exponents), [&](Offset i) { to[i] = kernels::scaled(T(from[i]), exponents[i] + shift); });
}

/// `rows` and `cols` are the exponents by which the matrix was scaled.
template <class T>
Determinant<T> widen_determinant(Determinant<Single<T>> of_scaled, std::span<const std::int16_t> rows,
                                 std::span<const std::int16_t> cols) {
  const Offset exponent =
      std::accumulate(rows.begin(), rows.end(), Offset{0}) + std::accumulate(cols.begin(), cols.end(), Offset{0});
  const T phase = of_scaled.phase;
  return {phase / std::abs(phase), of_scaled.log_magnitude - static_cast<double>(exponent) * std::numbers::ln2};
}

}  // namespace sluice
