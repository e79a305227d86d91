#pragma once

#include <cstring>

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

/// Says where one entry of the sparse matrix goes in its front: front(row, col) += values[source] * 2^exponent.
struct Entry {
  Offset source : 47;
  bool mirrored : 1;     ///< Whether the value stands for its mirror image, in a Hermitian matrix, and is conjugated.
  Offset exponent : 16;  ///< The scaling of its row and column together.
  Index row;
  Index col;

  /// The same entry, seen from the other side of the diagonal.
  Entry flipped(bool hermitian) const { return {source, hermitian && !mirrored, exponent, col, row}; }
};

static_assert(sizeof(Entry) == 16);

/// 2^exponent, for exponents from -1022 to 1023.
SLUICE_ANYWHERE inline double power_of_two(int exponent) {
  const std::int64_t bits = std::int64_t{exponent + 1023} << 52;
  double power = 0;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/// value * 2^exponent, for exponents from -2044 to 2044. Exact unless the result overflows or is subnormal.
template <class T>
SLUICE_ANYWHERE T scaled(T value, int exponent) {
  if constexpr (is_complex<T>) {
    return {scaled(value.real(), exponent), scaled(value.imag(), exponent)};
  } else {
    return static_cast<T>(value * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2));
  }
}

/// What the entry adds to its front.
template <class T>
SLUICE_ANYWHERE T value_of(const Entry& entry, const T* values) {
  return conjugate_if(entry.mirrored, scaled(values[entry.source], static_cast<int>(entry.exponent)));
}

}  // namespace sluice::kernels
