// The caller's own matrix, unscaled and unpermuted. It judges every solution.
#pragma once

#include <memory>
#include <span>

#include "core/transpose.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/runtime.hpp"

namespace sluice {

using kernels::ResidualNorms;

/// A matrix M by rows, with the handles through which tasks use it. Its functions work on vectors in host memory.
template <class T>
class StoredMatrix {
 public:
  /// Keeps a reference to `rows`. It has no values yet.
  StoredMatrix(runtime::Runtime& rt, const SparseRows& rows);
  ~StoredMatrix();

  Index order() const { return pattern.order(); }

  /// For the caller to fill in.
  runtime::Acquired<T> new_values();
  /// The transpose, which is made when it is first needed.
  StoredMatrix& transposed();

  /// r = b - M x.
  ResidualNorms residual(std::span<const T> b, std::span<const T> x, std::span<T> r) const;
  /// The denominators of the rows' backward errors: |M||x| + |b|, with the allowance for underflow.
  Array<double> row_sizes(std::span<const T> b, std::span<const T> x) const;
  /// The sum of the moduli in each row.
  Array<double> row_sums() const;

  runtime::Runtime& runtime;
  const SparseRows& pattern;
  const runtime::Data<const Offset> starts;
  const runtime::Data<const Index> cols;
  const runtime::Data<T> values;

 private:
  struct Transpose;

  std::unique_ptr<Transpose> transpose_;
  StoredMatrix* original_ = nullptr;  ///< The matrix whose transpose this one is, if any.
};

}  // namespace sluice
