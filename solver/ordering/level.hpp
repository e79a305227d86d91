#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "core/types.hpp"

namespace sluice {

/// The logarithm of a magnitude, in sixteenths of a binary digit. Products become sums that neither overflow nor round.
using Level = std::int16_t;

inline constexpr int levels_a_bit = 16;
inline constexpr Level level_of_zero = std::numeric_limits<Level>::min();

/// Reads the level from the exponent and the first four bits of the mantissa, which is right to a sixth of a bit.
template <class T>
Level level_of(T value) {
  const auto from_bits = [](double x) { return static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 48) - 1023 * 16; };
  double size = std::abs(std::real(value));
  if constexpr (is_complex<T>) size = std::max<double>(size, std::abs(value.imag()));
  if (size >= std::numeric_limits<double>::min()) return static_cast<Level>(from_bits(size));
  return size == 0 ? level_of_zero : static_cast<Level>(from_bits(size * 0x1p64) - 64 * levels_a_bit);
}

/// The exponent of the power of two that is nearest to a level.
inline Offset nearest_exponent(Offset level) { return (level + levels_a_bit / 2) >> 4; }

}  // namespace sluice
