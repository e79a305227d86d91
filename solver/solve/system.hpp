// A linear system: the original matrix, which judges a solution, and the factors, which propose one.
#pragma once

#include <span>

#include "core/sparse.hpp"
#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "sluice/kernels/residual.hpp"

namespace sluice {

using kernels::ResidualNorms;

/// A matrix by rows, with the handles through which tasks use it. The pattern must outlive it.
template <class T>
struct StoredMatrix {
  const SparseRows& pattern;
  Data<const Offset> starts;
  Data<const Index> cols;
  Data<T> values;

  StoredMatrix(runtime::Runtime& rt, const SparseRows& rows)
      : pattern(rows), starts(lend(rt, rows.starts)), cols(lend(rt, rows.cols)) {}
};

/// M x = b, where M is the factored matrix or its transpose.
template <class T>
struct System {
  Devices<T>& devices;
  const StoredMatrix<T>& matrix;  ///< M itself.
  Factorization<T>& factors;
  bool transposed;
  int gpu;  ///< Where residuals are computed.

  runtime::Runtime& runtime() const { return devices.runtime(); }
  Index order() const { return matrix.pattern.order(); }

  /// Submits r = b - M x, for as many columns as `norms` has elements.
  void submit_residual(TaskGroup& group, const Data<T>& b, const Data<T>& x, const Data<T>& r,
                       const Data<ResidualNorms>& norms) const;

  /// The rest works on single vectors in host memory, and returns when it is done.
  ResidualNorms residual(std::span<const T> b, std::span<const T> x, std::span<T> r) const;
  /// x = inverse(M) b, as the factors have it; with `flipped`, the same for the transpose of M.
  void apply_inverse(std::span<const T> b, std::span<T> x, bool flipped = false) const;
  /// |M||x| + |b|.
  Array<double> row_sizes(std::span<const T> b, std::span<const T> x) const;
};

}  // namespace sluice
