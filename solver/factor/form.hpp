// The form of a factorization, such as LU: what is stored of a front, and the arithmetic on it.
//
// The schedules decide when and where fronts are factored, and reach the arithmetic only through this interface. They
// assume of every form that a contribution block is a square array, and that the packed factors of a front begin with
// its pivot columns, each with all its rows.
#pragma once

#include <optional>

#include "factor/factors.hpp"

namespace sluice {

enum class FormName { lu };

/// What a form costs, whatever the scalar type. Flops are in the matrix's own arithmetic.
class FormSizes {
 public:
  /// Of the factors of one front.
  virtual Offset entries(Index pivots, Index border) const = 0;
  virtual double flops(Index pivots, Index border) const = 0;
  /// A whole number: the least that `delayed` more fully summed columns add to the flops of a front.
  virtual double added_flops(Index pivots, Index border, Index delayed) const = 0;
  /// The flops of one place of a large front's grid in the step of panel s, which must be the last one noted.
  virtual double step_flops(const Layout& layout, Index s, int row, int col) const = 0;

 protected:
  ~FormSizes() = default;
};

/// A front that one call assembles and factors on the CPU.
template <class T>
struct SmallFront {
  kernels::Growth growth;
  Index border;
  std::span<const Entry> entries;
  const Entry* entries_end;  ///< That of all fronts' entries. Values may be prefetched up to there.
  const T* values;
  std::span<const kernels::Addend<T>> addends;
  T* factors;       ///< Room for them, as if no pivot were delayed.
  T* contribution;  ///< Room for a block of the order of the border.
  T* scratch;
};

template <class T>
struct SmallOutcome {
  std::optional<Pivoting> pivoting{};  ///< Left out if the diagonal was kept.
  std::vector<T> grown_block{};        ///< If pivots were delayed, the contribution block is here instead.
};

/// A factored panel of a large front, as one rank needs it for its tiles.
template <class T>
struct FactoredPanel {
  const LargeFront<T>& front;
  Index number;
  Block<T> columns;    ///< Its pivot columns, in those of the rank's rows that were open before its turn.
  Data<Index> record;  ///< Its `PivotRecord`; empty if it kept its diagonal.
};

template <class T>
class Owners;
template <class T>
struct FactorView;

template <class T>
class Form : public FormSizes {
 public:
  // For a subtree on the CPU.
  virtual Offset small_scratch_entries() const = 0;
  /// Leaves the factors packed as if the front had had only the pivots that it found.
  virtual SmallOutcome<T> factor_small(const SmallFront<T>& front, Real<T> threshold) const = 0;

  // For a forest on a GPU. The first two do what their namesakes in `GpuKernels` do.
  virtual void speculate_batch(GpuKernels<T>&, const kernels::FrontBatch<T>&, Real<T> threshold,
                               Index* failed) const = 0;
  virtual void factor_batch(GpuKernels<T>&, const kernels::FrontBatch<T>&, Real<T> threshold, Index* records) const = 0;
  /// The blocks of the packed factors that start at `offset`, for a front with `width` fully summed columns.
  virtual std::vector<Piece<T>> packed_pieces(const Data<T>& data, Offset offset, Index width, Index border) const = 0;

  // For a large front.
  /// Gives a tile of `width` columns its blocks.
  virtual void store_tile(const Devices<T>&, const LargeFront<T>&, Index width, Tile<T>& tile) const = 0;
  /// These three do what their namesakes in `TileKernels` and `GpuKernels` do.
  virtual void assemble(TileKernels<T>&, const kernels::TileView<T>&, const kernels::FrontEntries<T>&,
                        std::span<const kernels::Addend<T>>) const = 0;
  virtual void speculate_panel(GpuKernels<T>&, View<T> panel, Real<T> threshold, Index* failed) const = 0;
  virtual void factor_panel(TileKernels<T>&, View<T> panel, Index candidates, Real<T> threshold,
                            kernels::PivotRecord<Index>) const = 0;
  /// Submits the tasks that bring a panel's pivots to a tile, which may be the panel's own. `task` has the place,
  /// priority and urgency for them.
  virtual void update(Owners<T>& owners, const FactoredPanel<T>& panel, const Tile<T>& tile, Task task) const = 0;
  /// A finished tile's blocks of the contribution block, counted from the first open row and its first open column.
  virtual std::vector<Piece<T>> contribution_pieces(const LargeFront<T>&, const Tile<T>&) const = 0;

  // For finished factors.
  /// The triangles of the forward and of the backward pass of a solve.
  virtual std::pair<kernels::Triangle, kernels::Triangle> triangles(bool transposed) const = 0;
  /// Numbers whose product is the determinant of the scaled and permuted matrix.
  virtual std::vector<T> pivots(const FactorView<T>& factors) const = 0;

 protected:
  ~Form() = default;
};

template <class T>
const Form<T>& lu_form();

template <class T>
const Form<T>& form_of(FormName /*name*/) {
  return lu_form<T>();
}

inline const FormSizes& sizes_of(FormName name) { return form_of<double>(name); }

}  // namespace sluice
