// Finished factors in host memory, in one shape for every method and device. Export, saving, the selected inverse and
// the pruned solves read only this.
#pragma once

#include <memory>

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "sluice/kernels/symmetric.hpp"
#include "sluice/runtime/memory.hpp"

namespace sluice {

using kernels::Symmetry;
using kernels::View;

/// Consecutive pivots whose columns of L share their rows, and whose rows of U share their columns.
template <class T>
struct Supernode {
  Index first;  ///< The place of its first pivot in the order of elimination.
  Index pivots;
  Index below;   ///< The rows of L under its pivots.
  Index beside;  ///< The columns of U to their right; none in a symmetric form.
  Offset first_row;
  Offset first_col;
  T* values = nullptr;  ///< The panel, and then the upper block. They are laid out as the packed factors of a front.

  Index end() const { return first + pivots; }
  Offset size() const { return pivots * (Offset{pivots} + below + beside); }
  View<T> panel() const { return kernels::packed(values, pivots + below, pivots); }
  View<T> square() const { return panel().row_range(0, pivots); }
  View<T> lower() const { return panel().row_range(pivots, pivots + below); }
  View<T> upper() const { return kernels::packed(values + pivots * (Offset{pivots} + below), pivots, beside); }
};

/// The scaled and permuted matrix is block upper triangular, and each block on its diagonal is L U or L D L'. Mostly
/// there is one block. A *place* is the number of a row or column in the order of elimination.
template <class T>
struct Supernodes {
  Symmetry symmetry = Symmetry::general;
  bool rounded = false;    ///< Some factors were computed in single precision, for a matrix in double precision.
  Array<Index> row_order;  ///< The matrix's row at each place.
  Array<Index> col_order;
  Scaling scaling;
  Array<Index> block_starts;  ///< One more than there are blocks.

  Array<Supernode<T>> nodes;
  Array<Index> rows;  ///< The places of each node's rows below, in no special order.
  Array<Index> cols;
  /// Holds the nodes' values, except those that are read where the factorization has left them.
  std::vector<runtime::Buffer<T>> storage;

  /// The scaled matrix's entries above the blocks, by places. `couple` fills them in.
  SparseRows coupling;
  Array<T> coupling_values;

  Index order() const { return count(row_order); }
  Index blocks() const { return count(block_starts) - 1; }
  bool is_symmetric() const { return symmetry != Symmetry::general; }
  int row_exponent(Index place) const { return scaling.rows[row_order[place]]; }
  int col_exponent(Index place) const { return scaling.cols[col_order[place]]; }
  std::span<const Index> rows_of(const Supernode<T>& node) const {
    return {rows.data() + node.first_row, static_cast<std::size_t>(node.below)};
  }
  /// In a symmetric form these are its rows.
  std::span<const Index> cols_of(const Supernode<T>& node) const {
    return is_symmetric() ? rows_of(node)
                          : std::span(cols.data() + node.first_col, static_cast<std::size_t>(node.beside));
  }

  /// The node that holds each pivot.
  Array<Index> node_of_places() const;
  /// Makes room for the values of the nodes that have none. It is not cleared.
  void allocate(runtime::Runtime& rt);
  /// Takes the entries above the blocks from the matrix that was factored.
  void couple(runtime::Runtime& rt, SparseView<T> matrix);
  /// Appends the blocks of a part of the matrix. Its rows and columns are these of the whole, for which `scaling` must
  /// have room.
  void append_blocks(Supernodes&& part, const Array<Index>& part_rows, const Array<Index>& part_cols);
};

template <class T>
using SharedSupernodes = std::shared_ptr<Supernodes<T>>;

/// Which values of the factors are wanted.
enum class Wanted {
  all,
  open_front,  ///< Only those of the last node, which holds a Schur complement; see `AssemblyTree::open_fronts`.
};

/// Factors in single precision of a matrix that had this scaling before it was rounded.
template <class T, class Narrow>
SharedSupernodes<T> widen(runtime::Runtime& rt, Supernodes<Narrow>&& narrow, const Scaling& scaling);

}  // namespace sluice
