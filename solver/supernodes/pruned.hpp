// Entries of the solution for sparse right-hand sides, without the whole of it.
//
// R' inverse(L U) B = (inverse(U') R)' (inverse(L) B), where R holds the unit vectors of the wanted rows. Both factors
// are forward solves with sparse columns, which reach only the supernodes on their paths to the root. Columns that
// start near each other in the tree are solved together.
#pragma once

#include "sluice/runtime/runtime.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// Sparse columns with the matrix's own row numbers. The pattern's `cols` are those numbers, and may repeat.
template <class T>
struct Sides {
  SparseRows pattern;
  Array<T> values;

  Index columns() const { return pattern.order(); }
};

/// The factors must be one block.
template <class T>
class PrunedSolver {
 public:
  PrunedSolver(runtime::Runtime& rt, const Supernodes<T>& factors, bool transposed);

  /// Fills x with these rows of the solutions. Returns false, and does nothing, if whole solves would take fewer than
  /// `1 / most_share` times the flops.
  bool solve(const Sides<T>& b, std::span<const Index> rows, View<T> x, double most_share = HUGE_VAL) const;

 private:
  struct Group;
  /// `of_b` tells the right-hand sides from the unit vectors of the wanted rows.
  std::vector<Group> make_groups(const Sides<T>& sides, bool of_b) const;
  void substitute(const Sides<T>& sides, bool of_b, Group& group) const;
  void multiply(const Group& of_rows, const Group& of_b, View<T> x) const;
  /// Whether that kind of column is numbered as the matrix's rows are, and is solved with L.
  bool goes_by_rows(bool of_b) const { return factors_.is_symmetric() || of_b != transposed_; }

  runtime::Runtime& rt_;
  const Supernodes<T>& factors_;
  bool transposed_;
  Array<Index> node_of_;
  Array<Index> row_places_;
  Array<Index> col_places_;
};

}  // namespace sluice
