// A few long vectors on the host, and orthonormal bases of them.
#pragma once

#include <span>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/kernels/view.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

using kernels::View;

template <class T>
struct Columns {
  Index rows = 0;
  Index cols = 0;
  Array<T> values = Array<T>(Offset{rows} * cols, T{});

  View<T> view() { return kernels::packed(values.data(), rows, cols); }
  View<const T> view() const { return kernels::packed(values.data(), rows, cols); }
  std::span<T> column(Index j) { return std::span(values).subspan(Offset{j} * rows, rows); }
  void keep_first(Index number) { values.resize(Offset{rows} * (cols = number)); }
};

template <class T>
void conjugate_all(std::span<T> values) {
  for (T& value : values) value = kernels::conjugate(value);
}

template <class T>
Columns<T> conjugated(Columns<T> columns) {
  conjugate_all<T>(columns.values);
  return columns;
}

/// The Euclidean norm, without overflow or underflow on the way.
template <class T>
double length_of(std::span<const T> vector);

/// Takes out of x its part in the span of the orthonormal `basis`.
template <class T>
void project_out(runtime::Runtime& rt, kernels::ConstView<T> basis, View<T> x);

/// Replaces the columns by an orthonormal basis of their span. One that depends on the others, or is not finite, gives
/// way to a random one.
template <class T>
void orthonormalize(runtime::Runtime& rt, View<T> x);

}  // namespace sluice
