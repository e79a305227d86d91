// Products and quotients for inner loops. Those of std::complex call into the compiler's support library.
#pragma once

#include <limits>

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

template <class T>
SLUICE_KERNEL_INLINE T one() {
  if constexpr (is_complex<T>) {
    return {1, 0};
  } else {
    return 1;
  }
}

/// a * b, without the recovery of infinities from NaNs.
template <class T>
SLUICE_KERNEL_INLINE T times(T a, T b) {
  if constexpr (is_complex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

/// a / b. The complex one squares nothing but numbers near 1, so it works over the whole range of exponents.
template <class T>
SLUICE_KERNEL_INLINE T quotient(T a, T b) {
  if constexpr (is_complex<T>) {
    const Real<T> size = std::abs(b.real()) > std::abs(b.imag()) ? std::abs(b.real()) : std::abs(b.imag());
    const Real<T> re = b.real() / size;
    const Real<T> im = b.imag() / size;
    const Real<T> norm = re * re + im * im;
    const T product = times(a, T{re / norm, -im / norm});
    return {product.real() / size, product.imag() / size};
  } else {
    return a / b;
  }
}

template <class R>
inline constexpr R least_invertible = 4 * std::numeric_limits<R>::min();

/// Whether a number of this magnitude has an inverse that is finite and has all its digits. False for NaN.
template <class R>
SLUICE_KERNEL_INLINE bool is_invertible(R size) {
  return size >= least_invertible<R> && size <= 1 / least_invertible<R>;
}

}  // namespace sluice::kernels
