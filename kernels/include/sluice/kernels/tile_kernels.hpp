// The seam between the algorithms and a device: what the CPU and a GPU can both do.
#pragma once

#include <span>

#include "sluice/kernels/cpu.hpp"
#include "sluice/kernels/entry.hpp"
#include "sluice/kernels/pivot_record.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/kernels/vectors.hpp"

namespace sluice::kernels {

/// Where the rows and columns of a front go when `delayed` pivots are put in after its `own`.
struct Growth {
  Index own = 0;
  Index delayed = 0;

  SLUICE_ANYWHERE Index operator()(Index position) const { return position < own ? position : position + delayed; }
};

/// The columns of a front from `first_col` on. Its rows, from `first_row` on, are those of `top` followed by those of
/// `bottom`.
template <class T>
struct TileView {
  View<T> top;
  View<T> bottom;
  Index first_col = 0;
  Index first_row = 0;
};

/// A block of a child's contribution, with the parent's row and column for each of its own.
template <class T>
struct Addend {
  View<const T> block;
  const Index* row_map = nullptr;
  const Index* col_map = nullptr;
};

/// The matrix's entries that belong to one front.
template <class T>
struct FrontEntries {
  const Entry* entries = nullptr;
  Offset count = 0;
  const T* values = nullptr;
  Growth growth;
};

/// Neighbouring columns of a front's factors, with the place of their first entry there.
template <class T>
struct FactorStrip {
  View<const T> block;
  Index first_col = 0;
  Index first_row = 0;
};

/// The scratch with which a GPU solves for so many unknowns: room for each, and for the count of its turns.
inline Offset mailbox_size(Offset unknowns) { return unknowns + 1; }

/// Views and pointers are in the device's memory, spans in the host's. On a GPU every call only enqueues.
template <class T>
class TileKernels {
 public:
  virtual ~TileKernels() = default;

  /// Overwrites the tile with the sum of what falls into it, taking the addends in order.
  virtual void assemble(const TileView<T>& tile, const FrontEntries<T>& entries,
                        std::span<const Addend<T>> addends) = 0;

  /// These five do what their namesakes in cpu.hpp do. `mailbox` is scratch of `mailbox_size` for b, with which
  /// a GPU solves for a few vectors faster. It may be null.
  virtual void factor_panel(View<T> panel, Index candidates, Real<T> threshold, PivotRecord<Index> record) = 0;
  virtual void swap_rows(View<T> a, const Index* row_swaps, Index count) = 0;
  virtual void solve_triangle(Triangle triangle, View<const T> lu, View<T> b, T* mailbox) = 0;
  virtual void subtract_product(View<const T> a, View<const T> b, View<T> c) = 0;
  virtual void subtract_transposed_product(View<const T> a, View<const T> b, View<T> c) = 0;

  /// The same for these two.
  virtual void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule,
                                      PivotRecord<Index> record) = 0;
  virtual void mirror(View<const T> from, Symmetry symmetry, View<T> to) = 0;
  /// c -= l D l', in the first columns and from the diagonal down. `upper` is scratch for as many columns of D l'.
  virtual void subtract_symmetric_product(BlockDiagonal<T> d, View<const T> l, View<T> upper, View<T> c) = 0;
  /// `BlockDiagonal::divide` for each column.
  virtual void divide(BlockDiagonal<T> d, View<T> y) = 0;

  /// These three serve a front whose rows lie on several ranks. The first does what `cpu::make_upper` does.
  virtual void make_upper(BlockDiagonal<T> d, View<const T> l, View<T> upper) = 0;
  /// to = from', which is conjugated for a Hermitian matrix.
  virtual void transpose(View<const T> from, Symmetry symmetry, View<T> to) = 0;
  /// Turns rows of a panel into those of L, given its factored square, and sets the flag to whether a multiplier fails
  /// the rule. For LU, `upper` is the square, and for L D L' it is the square's `transpose`.
  virtual void solve_below(View<const T> square, View<const T> upper, PivotRule<Real<T>> rule, View<T> rows,
                           Index* failed) = 0;

  /// Column j becomes column `order[j]` of `from`, or column j if there is no order.
  virtual void copy(View<const T> from, View<T> to, const Index* order) = 0;

  /// Starts a front's work vectors: their first `pivots` rows come from b, and the children's borders are added.
  virtual void load_vectors(View<const T> b, Numbering numbering, Index pivots,
                            std::span<const ChildVectors<T>> children, View<T> work) = 0;
  /// Hands each child the rows of the solution that make up its border.
  virtual void send_vectors(View<const T> work, std::span<const ChildVectors<T>> children) = 0;
  /// Puts all rows of `work` in their places in x.
  virtual void store_vectors(View<const T> work, Numbering numbering, View<T> x) = 0;

  virtual void residual(const ResidualProblem<T>& problem, ResidualNorms* norms) = 0;
  /// sum = a + b.
  virtual void add(const T* a, const T* b, T* sum, Offset count) = 0;
};

}  // namespace sluice::kernels
