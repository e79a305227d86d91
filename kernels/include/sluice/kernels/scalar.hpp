#pragma once

#include <complex>
#include <cstdint>

#ifdef __CUDACC__
#define SLUICE_ANYWHERE __host__ __device__
#else
#define SLUICE_ANYWHERE
#endif

/// For the small functions that the kernels of every instruction set and device use; see cpu/vector/table.cpp.
#define SLUICE_KERNEL_INLINE __attribute__((always_inline)) SLUICE_ANYWHERE inline

/// Applies `MACRO` to each scalar type, to instantiate a template for all four.
#define SLUICE_FOR_EACH_SCALAR(MACRO) MACRO(float) MACRO(double) MACRO(std::complex<float>) MACRO(std::complex<double>)

namespace sluice::kernels {

using Index = std::int32_t;   ///< Numbers a row, a column or a front.
using Offset = std::int64_t;  ///< Counts or locates entries.

template <class T>
struct RealOf {
  using Type = T;
};
template <template <class> class Complex, class R>
struct RealOf<Complex<R>> {
  using Type = R;
};

template <class T>
using Real = typename RealOf<T>::Type;

template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

/// |re| + |im|: within a factor of 1.42 of the modulus and far cheaper. Pivots are compared by it.
template <class T>
SLUICE_ANYWHERE Real<T> magnitude(T x) {
  if constexpr (is_complex<T>) {
    return std::abs(x.real()) + std::abs(x.imag());
  } else {
    return std::abs(x);
  }
}

template <class T>
SLUICE_ANYWHERE T conjugate(T x) {
  if constexpr (is_complex<T>) {
    return {x.real(), -x.imag()};
  } else {
    return x;
  }
}

template <class T>
SLUICE_ANYWHERE T conjugate_if(bool wanted, T x) {
  return wanted ? conjugate(x) : x;
}

}  // namespace sluice::kernels
