#pragma once

#include <span>

#include "core/scaling.hpp"
#include "core/types.hpp"
#include "sluice/statistics.hpp"

namespace sluice {

/// Whether it takes an odd number of exchanges to turn one order of the numbers from 0 on into the other.
bool differ_oddly(std::span<const Index> first, std::span<const Index> second);

/// The determinant of a matrix whose scaled form, with rows and columns in these orders, has these pivots.
template <class T>
Determinant<T> determinant_of(std::span<const T> pivots, std::span<const Index> row_order,
                              std::span<const Index> col_order, const Scaling& scaling);

}  // namespace sluice
