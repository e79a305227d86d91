// The record of where a factorization took other pivots than its tree planned, or delayed them.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "sluice/kernels/tile_kernels.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// The order in which pivoting left a front's fully summed rows and columns. They were assembled as the front's own,
/// followed by those that its children delayed.
struct Pivoting {
  Index eliminated = 0;       ///< The first so many are pivots, and the others are delayed.
  std::vector<Index> rows{};  ///< The position at which each row was assembled.
  std::vector<Index> cols{};
  std::vector<std::uint8_t> pairs{};  ///< In a symmetric front, for each pivot; see `AssemblyTree::pairs`.
};

/// The inverse of `Pivoting::rows` or `cols`: it leads from the position at which a row or column was assembled to the
/// one at which it ended. Those of the border stay where they are.
class Shuffle {
 public:
  explicit Shuffle(std::span<const Index> origins);
  Index operator()(Index position) const { return position < count(ends_) ? ends_[position] : position; }

 private:
  std::vector<Index> ends_;
};

/// The `Pivoting` of each front that left its planned pivots. Different threads may note different fronts.
class PivotLog {
 public:
  explicit PivotLog(const AssemblyTree& tree) : tree_(tree), fronts_(tree.fronts.size()) {}

  void note(Index f, Pivoting pivoting);
  bool empty() const { return !noted_; }

  /// Null for a front that kept them.
  const Pivoting* of(Index f) const { return fronts_[f].get(); }
  Index delayed_by(Index f) const { return fronts_[f] ? count(fronts_[f]->rows) - fronts_[f]->eliminated : 0; }
  /// The order of a front's contribution block: its delayed rows and columns, then its border.
  Index contribution_order(Index f) const { return delayed_by(f) + tree_.fronts[f].border; }

  /// The rest needs the front's children to be in the log.
  kernels::Growth growth_of(Index f) const;
  /// For each child in turn: the position in the grown front f of each row of its contribution block, and then that of
  /// each column.
  void list_maps(Index f, std::vector<Index>& maps) const;

 private:
  const AssemblyTree& tree_;
  std::vector<std::unique_ptr<Pivoting>> fronts_;
  std::atomic<bool> noted_ = false;
};

}  // namespace sluice
