// Scalings that keep a matrix symmetric: each row has the exponent of its column.
#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// What the diagonal of a Hermitian matrix says about its being definite.
struct DiagonalSigns {
  Index misfit = none;  ///< The first column whose entry is zero, or has another sign than the first column's.
  double least = 0;     ///< The least magnitude after scaling. It is 0 if there is a misfit.
};

template <class T>
DiagonalSigns diagonal_signs(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling);

/// The mean of the exponents of rows and columns. In a symmetric matrix it keeps the entries as small as `scaling`
/// does, and those of the best matching as large. Unless the matrix may be definite, long rows sink as in
/// `sink_long_rows`.
template <class T>
Scaling symmetric_scaling(runtime::Runtime& rt, SparseView<T> matrix, const Scaling& scaling);

/// That of the matching, or if there is none, one that brings the largest entry of each row near 1.
template <class T>
Scaling scaling_despite_singularity(runtime::Runtime& rt, SparseView<T> matrix);

}  // namespace sluice
