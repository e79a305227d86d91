// Finds null vectors by inverse iteration, and the pins that remove them. All vectors here belong to the matrix with
// its rows and columns scaled so that the largest entry of each is near 1.
#pragma once

#include "api/factored_matrix.hpp"
#include "stored/format.hpp"
#include "uses/columns.hpp"

namespace sluice {

using stored::Pin;

/// Orthonormal bases of the null spaces of a matrix and of its transpose, in that order.
template <class T>
using NullSpaces = std::array<Columns<T>, 2>;

template <class T>
class NullSearch {
 public:
  /// For the present values of the matrix, to which it keeps a reference.
  explicit NullSearch(StoredMatrix<T>& matrix);

  bool is_symmetric() const { return symmetry_ != Symmetry::general; }
  /// The pins that give a structurally singular matrix a matching. A symmetric one gets those of its empty rows.
  std::vector<Pin<T>> structural_pins() const;
  /// Pins for the vectors that `factored`, a matrix near the pinned one, takes to nearly zero. There may be more of
  /// them than the null space needs.
  std::vector<Pin<T>> more_pins(FactoredMatrix<T>& factored) const;
  /// One for each pair of columns, where the bases are largest.
  std::vector<Pin<T>> pins_for(const NullSpaces<T>& bases) const;
  /// The same pins, sized for the present values.
  std::vector<Pin<T>> resized(std::vector<Pin<T>> pins) const;

  /// The null spaces of the matrix itself, from factors of it with these pins, which must make it regular.
  NullSpaces<T> null_spaces(FactoredMatrix<T>& pinned, const std::vector<Pin<T>>& pins) const;
  /// The same spaces, for the matrix as the caller has it.
  NullSpaces<T> unscaled(NullSpaces<T> bases) const;

  /// What may be added to entry (i, j), of this value, to give a singular matrix factors. It is so small that the null
  /// vectors still stand out, and keeps a symmetric matrix symmetric and a semidefinite one definite. Each `draw` gives
  /// others.
  T nudge(Index i, Index j, T value, int draw) const;

 private:
  Pin<T> pin_at(Index row, Index col) const;
  /// With `transposed`, these are for the transposes. The first has the opposite sign.
  Columns<T> product(StoredMatrix<T>& matrix, bool transposed, Columns<T> x) const;
  void divide(FactoredMatrix<T>& factored, bool transposed, Columns<T>& x) const;
  void rescale(Columns<T>& x, bool by_rows, int sign) const;
  /// Reduces an orthonormal basis to one of the vectors in its span whose products are no longer than `limit`.
  void keep_small(StoredMatrix<T>& matrix, bool transposed, double limit, Columns<T>& basis) const;

  runtime::Runtime& rt_;
  StoredMatrix<T>& matrix_;
  Symmetry symmetry_;
  Scaling scaling_;
  double noise_ = 0;  ///< A singular value up to this counts as zero.
  Real<T> sign_ = 1;  ///< Of the diagonal.
};

}  // namespace sluice
