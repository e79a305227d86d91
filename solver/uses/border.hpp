// Factors of an interior that also eliminate it from the kept rows and columns, which leaves a Schur complement.
//
// The matrix that is planned and solved with is the interior in the caller's numbering, with a 1 or a -1 on the
// diagonal for each kept unknown. Its fronts, however, are those of the whole matrix, with the kept unknowns in an open
// root.
#pragma once

#include "factor/factorization.hpp"
#include "symbolic/kept.hpp"

namespace sluice {

struct Border {
  const SparseRows& pattern;  ///< Of the whole matrix.
  Array<Index> kept;
  runtime::Handle values{};               ///< Of the whole matrix, but zero where both the row and the column are kept.
  Symmetry symmetry = Symmetry::general;  ///< Of the whole matrix.
  int sign = 1;                           ///< What stands on the diagonal for a kept unknown.
};

/// Scales the kept rows so far down that they have no say in the interior's pivoting. A pivot then reaches the open
/// front only if the interior is singular.
template <class T>
void sink_border(const Border& border, bool symmetric, Scaling& scaling);

/// `fronts` are those of the whole matrix. The result keeps a reference to `border`.
template <class T>
std::unique_ptr<Factorization<T>> make_bordered(const Border& border, std::unique_ptr<Factorization<T>> fronts);

}  // namespace sluice
