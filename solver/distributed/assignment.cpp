#include "distributed/assignment.hpp"

#include <numeric>

namespace sluice::distributed {

Assigner::Assigner(const AssemblyTree& tree, const Mapping& mapping, int ranks)
    : tree_(tree), mapping_(mapping), fronts_of_(ranks), sharing_of_(tree.fronts.size()), index_(tree.fronts.size()) {
  for (Index f = 0; f < count(tree.fronts); ++f) {
    if (mapping.owner[f] != none) fronts_of_[mapping.owner[f]].push_back(f);
  }
  for (Index s = 0; s < count(mapping.shared); ++s) sharing_of_[mapping.shared[s].front] = s;
}

Assignment Assigner::of(int rank) {
  Assignment own;
  own.tree.child_starts = {0};
  for (const Index f : fronts_of_[rank]) add_own(f, own);
  own.tree.row_order.resize(own.names.size());
  std::iota(own.tree.row_order.begin(), own.tree.row_order.end(), 0);
  own.tree.col_order = own.tree.row_order;

  for (const Sharing& sharing : mapping_.shared) {
    if (sharing.grid.contains(rank)) add_shared(sharing, rank, own);
  }
  return own;
}

void Assigner::add_own(Index f, Assignment& own) {
  AssemblyTree& tree = own.tree;
  index_[f] = count(tree.fronts);
  Front& front = tree.fronts.emplace_back(tree_.fronts[f]);
  front.parent = none;
  front.first_pivot = count(own.names);
  front.first_map = std::ssize(tree.row_maps);
  front.first_entry = std::ssize(tree.entries);
  for (const Index child : tree_.children_of(f)) {
    tree.children.push_back(index_[child]);
    tree.fronts[index_[child]].parent = index_[f];
  }
  tree.child_starts.push_back(count(tree.children));
  append(tree.row_maps, tree_.row_map(f));
  if (!tree_.col_maps.empty()) append(tree.col_maps, tree_.col_map(f));
  append(tree.entries, tree_.entries_of(f));
  add_unknowns(f, own);
}

void Assigner::add_shared(const Sharing& sharing, int rank, Assignment& own) {
  const Index f = sharing.front;
  const Front& front = tree_.fronts[f];
  const Grid& grid = sharing.grid;
  const bool first = rank == grid.first;
  index_[f] = count(own.fronts);
  SharedFront& shared = own.fronts.emplace_back(SharedFront{.sharing = sharing,
                                                            .pivots = front.pivots,
                                                            .border = front.border,
                                                            .is_root = front.parent == none && grid.rows == 1,
                                                            .first_unknown = first ? count(own.names) : none,
                                                            .first_link = count(own.links),
                                                            .links = 0,
                                                            .first_entry = std::ssize(own.entries),
                                                            .entries = std::ssize(tree_.entries_of(f))});
  append(own.entries, tree_.entries_of(f));
  if (first) add_unknowns(f, own);
  for (const Index child : tree_.children_of(f)) {
    const int owner = mapping_.owner[child];
    if (owner == none ? !mapping_.shared[sharing_of_[child]].grid.contains(rank) : owner != rank) continue;
    own.links.push_back({child, owner == none, index_[child], tree_.fronts[child].border, std::ssize(own.row_maps)});
    append(own.row_maps, tree_.row_map(child));
    append(own.col_maps, tree_.col_map(child));
    ++shared.links;
  }
  if (front.parent != none || shared.is_root) return;

  // A panel takes its pivots from one row of the grid, so even a root may delay some. It gets a parent, empty but for
  // those, on a grid of one row.
  Sharing last_resort = sharing;
  last_resort.grid = {grid.first, 1, grid.size()};
  own.fronts.push_back({last_resort, 0, 0, true, first ? 0 : none, count(own.links), 1, 0, 0});
  own.links.push_back({f, true, index_[f], 0, 0});
}

void Assigner::add_unknowns(Index f, Assignment& own) const {
  const Front& front = tree_.fronts[f];
  append(own.rows, std::span(tree_.row_order).subspan(front.first_pivot, front.pivots));
  append(own.names, std::span(tree_.col_order).subspan(front.first_pivot, front.pivots));
}

}  // namespace sluice::distributed
