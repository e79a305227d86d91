#include "distributed/assignment.hpp"

namespace sluice::distributed {
namespace {

/// Appends a front with these children, but no rows yet, and returns its number.
Index add_empty_front(AssemblyTree& tree, std::span<const Index> children) {
  const Index f = count(tree.fronts);
  tree.fronts.push_back({0, 0, none, count(tree.row_order), std::ssize(tree.row_maps), std::ssize(tree.entries)});
  for (const Index child : children) tree.fronts[child].parent = f;
  append(tree.children, children);
  tree.child_starts.push_back(count(tree.children));
  return f;
}

}  // namespace

Assigner::Assigner(const AssemblyTree& tree, const Mapping& mapping, int ranks)
    : tree_(tree), mapping_(mapping), fronts_of_(ranks), grids_(tree.fronts.size()), index_(tree.fronts.size()) {
  for (Index f = 0; f < count(tree.fronts); ++f) {
    grids_[f] = {mapping.owner[f]};
    if (mapping.owner[f] != none) fronts_of_[mapping.owner[f]].push_back(f);
  }
  for (const SharedFront& shared : mapping.shared) grids_[shared.front] = shared.grid;
}

Assignment Assigner::of(int rank) {
  Assignment own;
  own.tree.child_starts = {0};
  own.tree.symmetry = tree_.symmetry;
  for (const Index f : fronts_of_[rank]) add_front(f, true, own);
  std::vector<SharedFront> joined = mapping_.shared;
  std::erase_if(joined, [&](const SharedFront& shared) { return !shared.grid.contains(rank); });
  for (const SharedFront& shared : joined) {
    for (const Index child : tree_.children_of(shared.front)) {
      if (grids_[child].contains(rank)) continue;
      index_[child] = add_empty_front(own.tree, {});
      own.stand_ins.push_back(child);
      own.keys.push_back(none);
    }
  }
  for (const SharedFront& shared : joined) {
    add_front(shared.front, rank == shared.grid.first, own);
    own.shared.push_back(shared);
    if (tree_.fronts[shared.front].parent != none || shared.grid.rows == 1 || tree_.is_symmetric()) continue;
    // A panel of LU takes its pivots from one row of the grid, so even a root may delay some. It gets a parent, empty
    // but for those, on a grid of one row.
    add_empty_front(own.tree, {&index_[shared.front], 1});
    own.keys.push_back(2 * Offset{shared.front} + 1);
    own.shared.push_back({{shared.grid.first, 1, shared.grid.size()}, shared.panel_width, shared.border_width});
  }
  return own;
}

void Assigner::add_front(Index f, bool own_unknowns, Assignment& own) {
  AssemblyTree& to = own.tree;
  std::vector<Index> children;
  for (const Index child : tree_.children_of(f)) children.push_back(index_[child]);
  index_[f] = add_empty_front(to, children);
  own.keys.push_back(2 * Offset{f});
  if (tree_.is_open(f)) to.open_fronts = {index_[f]};
  const Front& front = tree_.fronts[f];
  to.fronts.back().pivots = front.pivots;
  to.fronts.back().border = front.border;
  for (Index k = front.first_pivot; k < front.first_pivot + front.pivots; ++k) {
    to.row_order.push_back(own_unknowns ? tree_.row_order[k] : none);
    to.col_order.push_back(own_unknowns ? tree_.col_order[k] : none);
    if (!tree_.pairs.empty()) to.pairs.push_back(tree_.pairs[k]);
  }
  append(to.row_maps, tree_.row_map(f));
  if (!tree_.col_maps.empty()) append(to.col_maps, tree_.col_map(f));
  append(to.entries, tree_.entries_of(f));
}

}  // namespace sluice::distributed
