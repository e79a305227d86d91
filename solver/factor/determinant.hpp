#pragma once

#include <span>

#include "core/scaling.hpp"
#include "core/types.hpp"
#include "factor/factorization.hpp"

namespace sluice {

/// Whether it takes an odd number of exchanges to turn one order of the numbers from 0 on into the other.
bool differ_oddly(std::span<const Index> first, std::span<const Index> second);

/// The determinant of a matrix whose scaled form, with rows and columns in these orders, has these pivots.
template <class T>
Determinant<T> determinant_of(std::span<const T> pivots, std::span<const Index> row_order,
                              std::span<const Index> col_order, const Scaling& scaling);

/// Of the pivots whose column is not `none`. An open front has zeros in their place.
template <class T>
PivotSigns signs_of(std::span<const T> pivots, std::span<const Index> col_order) {
  PivotSigns signs;
  for (Index k = 0; k < count(pivots); ++k) {
    if (col_order[k] == none || pivots[k] == T{}) continue;
    signs += std::real(pivots[k]) < 0 ? PivotSigns{1, col_order[k], none} : PivotSigns{0, none, col_order[k]};
  }
  return signs;
}

}  // namespace sluice
