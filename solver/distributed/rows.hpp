// Moving chosen rows of a few vectors.
#pragma once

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

/// All of them.
template <class T>
std::vector<T> rows_of(kernels::View<T> from) {
  std::vector<T> values;
  values.reserve(Offset{from.rows} * from.cols);
  for (Index j = 0; j < from.cols; ++j) values.insert(values.end(), from.column(j), from.column(j) + from.rows);
  return values;
}

/// The way back.
template <class T>
void set_rows(kernels::View<T> to, std::span<const Index> rows, const T* values) {
  for (Index j = 0; j < to.cols; ++j) {
    for (const Index i : rows) to(i, j) = *values++;
  }
}

template <class T>
void add_to_rows(kernels::View<T> to, std::span<const Index> rows, const T* values) {
  for (Index j = 0; j < to.cols; ++j) {
    for (const Index i : rows) to(i, j) += *values++;
  }
}

}  // namespace sluice::distributed
