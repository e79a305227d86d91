// The matrix, cut into the ranks' equations. A rank has the rows and the columns of its unknowns, each in the matrix's
// order, so that the leader hands out values and vectors in long runs, and the ranks do the permuting and scaling.
#pragma once

#include "core/sparse.hpp"
#include "distributed/assignment.hpp"
#include "sluice/runtime.hpp"

namespace sluice::distributed {

/// A column of another rank that has entries in this rank's rows.
struct Ghost {
  int rank;
  Index index;  ///< Among that rank's columns.

  auto operator<=>(const Ghost&) const = default;
};

/// A rank's rows of the matrix. Its values are theirs, followed by the others that its fronts need.
struct Equations {
  SparseRows pattern;   ///< It counts the rank's own columns and then its ghosts, so its rows are not sorted.
  Array<Ghost> ghosts;  ///< Sorted.

  template <class Visit>
  void for_each_array(Visit visit) {
    visit(pattern.starts);
    visit(pattern.cols);
    visit(ghosts);
  }
};

/// What the leader remembers of a rank's equations.
struct Portion {
  Array<Index> rows;
  Array<Index> cols;
  /// The rank's values from run_starts[k] up to the next start are the matrix's from run_sources[k] on.
  Array<Offset> run_starts = {0};
  Array<Offset> run_sources;

  Offset values() const { return run_starts.back(); }
};

class EquationCutter {
 public:
  EquationCutter(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, const AssemblyTree& tree,
                 const Mapping& mapping, int ranks);

  /// Also completes the rank's assignment.
  Equations cut(int rank, Assignment& assignment);
  const Portion& portion(int rank) const { return portions_[rank]; }
  /// To be called once all ranks have been cut.
  std::vector<Portion> portions() && { return std::move(portions_); }

 private:
  void localize_columns(int rank, Equations& equations) const;
  void localize_sources(Portion& portion, Assignment& assignment);

  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  const Scaling& scaling_;
  std::vector<Portion> portions_;
  Array<Ghost> row_homes_;  ///< The rank of each row, and its index there.
  Array<Ghost> col_homes_;
  Array<Offset> places_;  ///< Of each of the matrix's values among those of the rank being cut, or `none`.
};

}  // namespace sluice::distributed
