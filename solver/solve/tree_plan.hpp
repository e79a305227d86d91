// The jobs with which a GPU solves with some fronts of a tree, and the links between them.
// sluice/kernels/tree_solve.hpp explains both.
#pragma once

#include <vector>

#include "sluice/kernels/tree_solve.hpp"
#include "sluice/runtime.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// Whole subtrees, and where their factors lie.
struct SolvedFronts {
  const AssemblyTree& tree;
  Index first = 0;
  Array<Index> members{};               ///< Ascending.
  Array<kernels::SolveFront> fronts{};  ///< Counted from `first`, as the next is.
  /// A launch takes the fronts of one stage, whose factors fit on the GPU together. No parent has an earlier one.
  /// It is `none` for a front that is no member.
  Array<Index> stage_of{};
  Index stages = 1;
  Array<kernels::SolveStrip> strips{};

  /// The rest, and all of `fronts` but the strips, is filled in by `number_rows`.
  Index unknowns = 0;
  Index rows = 0;  ///< Of the work vectors.
  Index links = 0;
  Index inboxes = 0;
  Array<Index> first_row{};                        ///< Of the inbox that a front's children fill. Counted from `first`.
  std::vector<std::pair<Index, Index>> outlets{};  ///< Each root with a border, and the first row for that.

  /// Throws `runtime::OutOfMemory` if there are more rows than an `Index` can count.
  void number_rows();
  bool holds(Index f) const { return f >= first && f - first < count(fronts) && stage_of[f - first] != none; }
  const kernels::SolveFront& operator[](Index f) const { return fronts[f - first]; }
};

struct PassPlan {
  Array<kernels::SolveJob> jobs;
  std::vector<Index> stage_starts;  ///< In `jobs`, in the order in which the pass takes its stages.
  Array<Index> links;
  Array<Index> inbox_starts;
};

PassPlan plan_pass(runtime::Runtime& rt, const SolvedFronts& solved, kernels::Triangle triangle);

}  // namespace sluice
