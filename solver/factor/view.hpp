// Finished factors, read-only. The solves, the determinant and the tests all go through this view.
#pragma once

#include "factor/partition.hpp"

namespace sluice {

/// An assembly tree, with handles on the arrays that a GPU needs. They are uploaded once and stay there.
struct Structure {
  const AssemblyTree tree;
  Data<const Entry> entries;
  Data<const Index> row_maps;
  Data<const Index> col_maps;
  Data<const Index> row_order;
  Data<const Index> col_order;
  Data<const std::uint8_t> pairs;

  Structure(runtime::Runtime& rt, AssemblyTree given);
};

/// Handles on the two arrays of a `Scaling`.
struct Exponents {
  Data<const std::int16_t> rows;
  Data<const std::int16_t> cols;
};

/// The factors of the scaled matrix, with its rows and columns in the orders of the settled tree. Across ranks these
/// are one rank's, and the orders have `none` for a row or column of another.
template <class T>
struct FactorView {
  Devices<T>& devices;
  const FrontForm<T>& form;
  const Structure& structure;  ///< The settled one.
  const Partition& partition;
  const Factors<T>& factors;
  const Exponents& exponents;
  bool resident;  ///< One GPU holds all the factors, with room to spare.

  /// The blocks that hold the factors of front f. Their entries in the rows or columns of its pivots are factors, and
  /// any others mean nothing. They are for reading only.
  Pieces<T> pieces_of(Index f) const;

  /// The diagonal, in the order of elimination, or with `above` = 1 the entries above it. It has 0 for an entry that
  /// another rank holds, or that lies outside the square of a front or a tile.
  std::vector<T> diagonal(Index above) const;
};

}  // namespace sluice
