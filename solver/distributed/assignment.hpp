// One rank's part of a mapped tree, in a form that needs nothing of the rest.
#pragma once

#include "distributed/mapping.hpp"

namespace sluice::distributed {

/// A child of a shared front, as a rank that holds some of it knows it.
struct Link {
  Index name;   ///< The same on all ranks.
  bool shared;  ///< Whether `index` is among the rank's shared fronts, or in its own tree.
  Index index;
  Index border;
  Offset first_map;  ///< In the assignment's maps.
};

struct SharedFront {
  Sharing sharing;
  Index pivots;
  Index border;
  bool is_root;
  Index first_unknown;  ///< Of its pivots, on the first rank of its grid. The others have `none`.
  Index first_link;
  Index links;
  Offset first_entry;
  Offset entries;
};

/// A rank's unknowns are the pivots of its own tree, followed by those of the shared fronts whose grids it begins.
struct Assignment {
  AssemblyTree tree;  ///< Its subtrees. A root whose parent is shared keeps its border.
  Array<SharedFront> fronts;
  Array<Link> links;
  Array<Index> row_maps;
  Array<Index> col_maps;
  Array<Entry> entries;  ///< Of the shared fronts.
  Array<Index> names;    ///< The matrix's column for each unknown.
  Array<Index> rows;     ///< And its row. These stay with the leader.

  template <class Visit>
  void for_each_array(Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(tree.row_order, tree.col_order, tree.fronts, tree.child_starts,
                                                   tree.children, tree.row_maps, tree.col_maps, tree.entries, fronts,
                                                   links, row_maps, col_maps, entries, names);
  }
};

/// Cuts a mapped tree into assignments.
class Assigner {
 public:
  Assigner(const AssemblyTree& tree, const Mapping& mapping, int ranks);

  Assignment of(int rank);

 private:
  void add_own(Index f, Assignment& own);
  void add_shared(const Sharing& sharing, int rank, Assignment& own);
  void add_unknowns(Index f, Assignment& own) const;

  const AssemblyTree& tree_;
  const Mapping& mapping_;
  std::vector<std::vector<Index>> fronts_of_;  ///< Each rank's own.
  Array<Index> sharing_of_;                    ///< For each shared front, its place in the mapping.
  Array<Index> index_;                         ///< Of each front, in the last assignment that had it.
};

}  // namespace sluice::distributed
