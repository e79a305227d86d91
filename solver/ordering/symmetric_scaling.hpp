// Scalings that keep a matrix symmetric: each row has the exponent of its column.
#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// What the diagonal of a Hermitian matrix says about its being definite.
struct DiagonalSigns {
  Index misfit = none;    ///< The first column whose entry is zero, or has another sign than the first column's.
  double least = 0;       ///< The least magnitude after scaling. It is 0 if there is a misfit.
  bool negative = false;  ///< Whether all entries are.
};

/// `places` has that of each diagonal entry among the values, or `none`. If it is empty, they are searched for.
template <class T>
DiagonalSigns diagonal_signs(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling,
                             std::span<const Offset> places = {});

/// The mean of the exponents of rows and columns. In a symmetric matrix it keeps the entries as small as `scaling`
/// does, and those of the best matching as large. Unless the matrix may be definite, long rows sink as in
/// `sink_long_rows`.
template <class T>
Scaling symmetric_scaling(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling);

/// A copy of a nearly symmetric matrix whose upper triangle is the conjugate of its lower one, with an entry in each
/// place of its diagonal. An entry without a mirror image is left out.
template <class T>
struct Mirrored {
  SparseRows pattern;
  Array<T> values;

  explicit Mirrored(SparseView<T> matrix);

  /// That of a matching, also if the matrix is structurally singular: the largest entry of each row comes near 1.
  Scaling scaling(runtime::Runtime& rt) const;
};

}  // namespace sluice
