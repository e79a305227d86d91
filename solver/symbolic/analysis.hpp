#pragma once

#include <string>
#include <vector>

#include "core/transpose.hpp"
#include "ordering/matching.hpp"
#include "sluice/options.hpp"
#include "sluice/statistics.hpp"
#include "symbolic/assembly_tree.hpp"
#include "symbolic/cost_model.hpp"
#include "symbolic/elimination_tree.hpp"

namespace sluice {

/// The first half of the analysis: the pivots, their order, and what eliminating them will cost.
struct Elimination {
  Array<Index> row_order;  ///< The original row of each pivot.
  Array<Index> col_order;
  std::string ordering;  ///< The name of the method that gave the order.
  Workload work;         ///< For the pattern made symmetric, before fronts are merged.
  std::vector<TimedStep> steps;

  EliminationTree tree;
  Transposed columns;  ///< May be empty if the pattern is symmetric.
  /// What the fronts are to assume. Then rows differ from columns only in the pairs, where they are exchanged.
  Symmetry symmetry = Symmetry::general;
  Array<Index> kept;  ///< The unknowns of an open front, which the orders and the tree leave out.
};

struct Analysis {
  AssemblyTree tree;
  std::string ordering;
  std::vector<TimedStep> steps;  ///< Those of both halves.
  bool on_gpu = false;           ///< The device that is to factor, and that the fronts were shaped for.
};

template <class T>
Elimination plan_elimination(runtime::Runtime& rt, SparseView<T> matrix, const Matching& matching,
                             const Options& options, Machine machine, Symmetry symmetry = Symmetry::general);

/// The same without values, for LU with every pivot on the diagonal.
Elimination plan_diagonal_pivots(runtime::Runtime& rt, const SparseRows& pattern, bool complex, const Options& options,
                                 Machine machine);

/// Chooses the device, and merges the tree's nodes into fronts for it. Their maps and entries are left empty.
/// A `shuffle` other than 0 is the seed of a random order for the pivots within each front of LU.
Analysis shape_fronts(runtime::Runtime& rt, Elimination& elimination, const Options& options, Machine machine,
                      unsigned shuffle = 0);

/// Gives shaped fronts their maps and entries.
void map_fronts(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, Elimination elimination,
                Analysis& analysis);

/// The second half: `shape_fronts` and `map_fronts`.
Analysis build_fronts(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, Elimination elimination,
                      const Options& options, Machine machine, unsigned shuffle = 0);

template <class T>
Analysis analyze(runtime::Runtime& rt, SparseView<T> matrix, const Matching& matching, const Options& options,
                 Machine machine, Symmetry symmetry = Symmetry::general) {
  return build_fronts(rt, matrix.pattern, matching.scaling,
                      plan_elimination(rt, matrix, matching, options, machine, symmetry), options, machine);
}

}  // namespace sluice
