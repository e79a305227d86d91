#pragma once

#include <type_traits>

#include "sluice/kernels/scalar.hpp"

namespace sluice::kernels {

/// A column-major matrix in memory that someone else owns.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Offset stride = 0;  ///< The distance from one column to the next.

  SLUICE_ANYWHERE T& operator()(Index i, Index j) const { return data[i + j * stride]; }
  SLUICE_ANYWHERE T* column(Index j) const { return data + j * stride; }
  SLUICE_ANYWHERE bool empty() const { return rows == 0 || cols == 0; }

  SLUICE_ANYWHERE View block(Index i, Index j, Index height, Index width) const {
    return {data + i + j * stride, height, width, stride};
  }
  SLUICE_ANYWHERE View row_range(Index begin, Index end) const { return block(begin, 0, end - begin, cols); }
  SLUICE_ANYWHERE View col_range(Index begin, Index end) const { return block(0, begin, rows, end - begin); }

  SLUICE_ANYWHERE operator View<const T>() const { return {data, rows, cols, stride}; }
};

/// A read-only view as a parameter: a writable view converts to it, because it takes no part in deducing T.
template <class T>
using ConstView = std::type_identity_t<View<const T>>;

/// A view of columns that follow each other without a gap.
template <class T>
SLUICE_ANYWHERE View<T> packed(T* data, Index rows, Index cols) {
  return {data, rows, cols, rows};
}

}  // namespace sluice::kernels
