#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "sluice/kernels/tile_kernels.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// What pivoting made of a front's fully summed rows and columns: its own, then those that its children delayed.
struct Pivoting {
  Index eliminated = 0;     ///< The others are delayed.
  std::vector<Index> rows;  ///< Where each row stood when the front was assembled.
  std::vector<Index> cols;

  /// Of a front with `pivots` fully summed rows, before anything has happened.
  explicit Pivoting(Index pivots);
  /// Of a front that was factored as one panel.
  explicit Pivoting(kernels::PivotRecord<const Index> record);

  /// Adds the row swaps and the pivots of the next panel.
  void add_rows(kernels::PivotRecord<const Index> record);

  bool operator==(const Pivoting&) const = default;
};

/// Whether the panel's pivots were those on its diagonal, in order.
bool kept_diagonal(kernels::PivotRecord<const Index> record);

/// Where a factorization left the plan of its tree. Different threads may note different fronts.
class PivotLog {
 public:
  explicit PivotLog(const AssemblyTree& tree) : tree_(tree), fronts_(tree.fronts.size()) {}

  void note(Index f, Pivoting pivoting);
  bool empty() const { return !noted_; }
  /// Whether both have made the same of the same tree.
  bool repeats(const PivotLog& other) const;

  /// Null for a front that kept its diagonal.
  const Pivoting* of(Index f) const { return fronts_[f].get(); }
  Index delayed_by(Index f) const { return fronts_[f] ? count(fronts_[f]->rows) - fronts_[f]->eliminated : 0; }
  Offset delayed_pivots() const;

  /// How a front grows, once its children are in the log.
  kernels::Growth growth_of(Index f) const;

  /// Appends the parent's position for each row, or column, of a child's Schur complement. `map` is the child's map
  /// in the tree, and `first_delayed` counts the pivots that its elder siblings delayed.
  void append_map(Index child, std::span<const Index> map, kernels::Growth parent, Index first_delayed,
                  std::vector<Index>& positions) const;

 private:
  const AssemblyTree& tree_;
  std::vector<std::unique_ptr<Pivoting>> fronts_;
  std::atomic<bool> noted_ = false;
};

}  // namespace sluice
