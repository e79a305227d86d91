#pragma once

#include <cstdint>

#include "core/array.hpp"

namespace sluice {

/// The matrix that is factored has the entries a(i, j) * 2^(rows[i] + cols[j]). Powers of two make no rounding error.
struct Scaling {
  static constexpr int largest_exponent = 1022;

  Array<std::int16_t> rows;
  Array<std::int16_t> cols;
};

}  // namespace sluice
