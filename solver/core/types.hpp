#pragma once

#include "sluice/kernels/scalar.hpp"

namespace sluice {

using kernels::Index;
using kernels::is_complex;
using kernels::Offset;
using kernels::Real;

/// Stands where there is no such row, column or front.
inline constexpr Index none = -1;

/// The size of a container whose elements are numbered by `Index`.
template <class Container>
Index count(const Container& container) {
  return static_cast<Index>(container.size());
}

/// The entries of a square matrix.
inline Offset square(Index order) { return Offset{order} * order; }

}  // namespace sluice
