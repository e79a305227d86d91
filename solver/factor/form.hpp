// The form of a factorization, LU or L D L': what is stored of a front, and the arithmetic on it.
//
// The schedules decide when and where fronts are factored, and reach the arithmetic only through this interface. They
// assume of every form that a contribution block is a square array, and that the packed factors of a front begin with
// its pivot columns, each with all its rows. Of a symmetric form they know the shape too: only lower triangles count,
// so that each block starts on the diagonal.
#pragma once

#include <optional>

#include "factor/factors.hpp"

namespace sluice {

template <class T>
using PivotRule = kernels::PivotRule<Real<T>>;

/// What a form costs, whatever the scalar type. Flops are in the matrix's own arithmetic.
class FormSizes {
 public:
  /// Of the factors of one front: the entries that have a meaning, and those that they take up when packed.
  virtual Offset entries(Index pivots, Index border) const = 0;
  virtual Offset packed_entries(Index pivots, Index border) const = 0;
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
  PlannedPairs planned;
  std::span<const Entry> entries;
  const Entry* entries_end;  ///< That of all fronts' entries. Values may be prefetched up to there.
  const T* values;
  std::span<const kernels::Addend<T>> addends;
  T* factors;       ///< Room for them, as if no pivot were delayed.
  T* contribution;  ///< Room for a block of the order of the border.
  T* scratch;

  Index pivots() const { return growth.own + growth.delayed; }

  /// Of one of `entries`.
  T value_of(const Entry& entry) const {
    constexpr Offset ahead = 48;  // The values are read in an order that the hardware cannot foresee.
    if (entries_end - &entry > ahead) __builtin_prefetch(values + (&entry)[ahead].source);
    return kernels::value_of(entry, values);
  }
};

/// The largest small front that is assembled apart from its factors, in a space that stays in the second-level cache.
template <class T>
inline constexpr Index largest_cached = sizeof(T) == 4   ? 256
                                        : sizeof(T) == 8 ? 184
                                                         : 128;

template <class T>
struct SmallOutcome {
  std::optional<Pivoting> pivoting{};  ///< Left out if the planned pivots were kept.
  std::vector<T> grown_block{};        ///< If pivots were delayed, the contribution block is here instead.
};

/// A factored panel of a large front, as one rank needs it for its tiles.
template <class T>
struct FactoredPanel {
  const LargeFront<T>& front;
  Index number;
  Block<T> columns;                           ///< Its pivot columns, in the rank's `Layout::panel_rows`.
  Data<Index> record;                         ///< Its `PivotRecord`; empty if it kept the planned pivots.
  kernels::PivotRecord<const Index> outcome;  ///< The same on the host, for the time of the call that is given it.

  bool is_next(const Tile<T>& tile) const { return tile.number == number + 1; }
};

/// What one pass of a solve does with the factors of each front.
struct Substitution {
  kernels::Triangle triangle;
  bool conjugated = false;  ///< Whether it conjugates the vectors on their way in from b, or out to x.
};

template <class T>
class Owners;
template <class T>
struct FactorView;

template <class T>
class FrontForm : public FormSizes {
 public:
  // For a subtree on the CPU.
  virtual Offset small_scratch_entries(Index pivots, Index border) const = 0;
  /// Leaves the factors packed as if the front had had only the pivots that it found.
  virtual SmallOutcome<T> factor_small(const SmallFront<T>& front, const PivotRule<T>& rule) const = 0;

  // For a forest on a GPU, whose kernels take the form from the rule.
  virtual Offset batch_scratch_entries(Index pivots, Index border) const = 0;
  /// What a search has done to a front that was one panel. Nothing if it kept the planned pivots.
  virtual std::optional<Pivoting> pivoting_of(kernels::PivotRecord<const Index>, PlannedPairs) const = 0;
  /// The blocks of the packed factors that start at `offset`, for a front with `width` fully summed columns.
  virtual std::vector<Piece<T>> packed_pieces(const Data<T>& data, Offset offset, Index width, Index border) const = 0;

  // For a large front.
  /// Gives a tile of `width` columns its blocks.
  virtual void store_tile(const Devices<T>&, const LargeFront<T>&, Index width, Tile<T>& tile) const = 0;
  /// These two do what their namesakes in `GpuKernels` and `TileKernels` do.
  virtual void speculate_panel(GpuKernels<T>&, View<T> panel, PlannedPairs, PlannedPairs on_host, const PivotRule<T>&,
                               Index* failed) const = 0;
  virtual void factor_panel(TileKernels<T>&, View<T> panel, Index candidates, PlannedPairs, const PivotRule<T>&,
                            kernels::PivotRecord<Index>) const = 0;
  /// Whether the outcome of either is the planned pivots, in their order.
  virtual bool kept_plan(kernels::PivotRecord<const Index>, PlannedPairs) const = 0;
  /// Submits the tasks that bring a panel's pivots to a tile, which may be the panel's own. `task` has the place,
  /// priority and urgency for them.
  virtual void update(Owners<T>& owners, const FactoredPanel<T>& panel, const Tile<T>& tile, Task task) const = 0;
  /// A finished tile's blocks of the contribution block, counted from the first open row and its first open column.
  virtual std::vector<Piece<T>> contribution_pieces(const LargeFront<T>&, const Tile<T>&) const = 0;

  // For finished factors.
  /// The forward and the backward pass of a solve.
  virtual std::pair<Substitution, Substitution> passes(bool transposed) const = 0;
  /// A number for each pivot, or 0 where another rank holds it. Their product is the determinant of the scaled and
  /// permuted matrix. In a Hermitian form they are real, and have the signs of the eigenvalues.
  virtual std::vector<T> pivots(const FactorView<T>& factors) const = 0;

 protected:
  ~FrontForm() = default;
};

template <class T>
const FrontForm<T>& lu_form();

template <class T>
const FrontForm<T>& ldl_form(Symmetry symmetry);

template <class T>
const FrontForm<T>& form_of(const AssemblyTree& tree) {
  return tree.is_symmetric() ? ldl_form<T>(tree.symmetry) : lu_form<T>();
}

inline const FormSizes& sizes_of(const AssemblyTree& tree) { return form_of<double>(tree); }

}  // namespace sluice
