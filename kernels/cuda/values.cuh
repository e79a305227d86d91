// Taking in and testing the values of a matrix that the caller has on the GPU.
#pragma once

#include "cuda/residual.cuh"

namespace sluice::kernels::cuda {

inline constexpr int value_threads = 256;

template <class T>
__global__ void gather_kernel(Sources sources, const T* from, bool conjugated, T* to, Offset count, Index* not_finite) {
  if (grid_thread() >= count) return;
  const T value = conjugate_if(conjugated, sources.value(from, grid_thread()));
  if (to != nullptr) to[grid_thread()] = value;
  if (!is_finite(value)) *not_finite = 1;
}

/// Zero where the pattern has none.
template <class T>
__device__ T entry_at(const MatrixRows<T>& a, Index i, Index j) {
  for (Offset begin = a.starts[i], end = a.starts[i + 1]; begin < end;) {
    const Offset middle = begin + (end - begin) / 2;
    if (a.cols[middle] == j) return a.values[middle];
    a.cols[middle] < j ? begin = middle + 1 : end = middle;
  }
  return T{};
}

template <class T>
__device__ bool row_reaches(const MatrixRows<T>& a, Index i, double size) {
  for (Offset k = a.starts[i]; k < a.starts[i + 1]; ++k) {
    if (magnitude(a.values[k]) >= size) return true;
  }
  return false;
}

/// A warp for each row.
template <class T>
__global__ void symmetry_kernel(MatrixRows<T> a, Symmetry symmetry, Index* misfit) {
  if (grid_thread() / warp_size >= a.order) return;
  const auto i = static_cast<Index>(grid_thread() / warp_size);
  for (Offset k = a.starts[i] + lane(); k < a.starts[i + 1]; k += warp_size) {
    const Index j = a.cols[k];
    const double hiding_size = magnitude(a.values[k] - mirror_of(entry_at(a, j, i), symmetry)) / symmetry_tolerance<T>;
    if (magnitude(a.values[k]) >= hiding_size || (row_reaches(a, i, hiding_size) && row_reaches(a, j, hiding_size)))
      continue;
    *misfit = 1;
    return;
  }
}

template <class T>
__device__ double real_part(T x) {
  if constexpr (is_complex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
__global__ void inspect_diagonal_kernel(MatrixRows<T> a, const std::int16_t* exponents, DiagonalFindings* all) {
  DiagonalFindings own;
  if (grid_thread() < a.order) {
    const auto i = static_cast<Index>(grid_thread());
    const bool negative = real_part(entry_at(a, 0, 0)) < 0;
    const double entry = (negative ? -1 : 1) * real_part(entry_at(a, i, i));
    own.negative = negative ? 1 : 0;
    entry > 0 ? own.inverse = 1 / ldexp(entry, 2 * exponents[i]) : own.misfit_from_end = a.order - i;
  }
  publish(&all->misfit_from_end, own.misfit_from_end);
  publish(&all->inverse, own.inverse);
  publish(&all->negative, own.negative);
}

}  // namespace sluice::kernels::cuda
