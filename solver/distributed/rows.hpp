// Moving chosen rows of a few vectors.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/types.hpp"
#include "sluice/kernels/view.hpp"

namespace sluice::distributed {

/// Those rows of `from`, as packed columns.
template <class T>
std::vector<T> rows_of(kernels::View<T> from, std::span<const Index> rows) {
  std::vector<T> values;
  values.reserve(rows.size() * from.cols);
  for (Index j = 0; j < from.cols; ++j) {
    for (const Index i : rows) values.push_back(from(i, j));
  }
  return values;
}

/// All rows of `from`, as packed columns.
template <class T>
std::vector<T> rows_of(kernels::View<T> from) {
  std::vector<T> values;
  values.reserve(Offset{from.rows} * from.cols);
  for (Index j = 0; j < from.cols; ++j) values.insert(values.end(), from.column(j), from.column(j) + from.rows);
  return values;
}

/// The way back, from packed columns to those rows of `to`.
template <class T>
void set_rows(kernels::View<T> to, std::span<const Index> rows, const T* values) {
  for (Index j = 0; j < to.cols; ++j) {
    for (const Index i : rows) to(i, j) = *values++;
  }
}

/// The way back, to all rows of `to`.
template <class T>
void copy_rows(const T* values, kernels::View<T> to) {
  for (Index j = 0; j < to.cols; ++j) std::copy_n(values + Offset{j} * to.rows, to.rows, to.column(j));
}

}  // namespace sluice::distributed
