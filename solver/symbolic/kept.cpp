#include "symbolic/kept.hpp"

#include "core/loops.hpp"
#include "ordering/graph_building.hpp"

namespace sluice {
namespace {

/// Leaves out the nodes that are kept, whose ancestors are all kept too. The others stay in postorder.
template <class IsKept>
EliminationTree without_kept(const EliminationTree& tree, IsKept is_kept) {
  Array<Index> numbers(tree.nodes());  // how many interior nodes lie before each
  for (Index k = 0, interior = 0; k < tree.nodes(); interior += is_kept(tree.vertices[k++]) ? 0 : 1)
    numbers[k] = interior;
  EliminationTree rest;
  for (Index k = 0; k < tree.nodes(); ++k) {
    if (is_kept(tree.vertices[k])) continue;
    const Index parent = tree.parents[k];
    rest.vertices.push_back(tree.vertices[k]);
    rest.parents.push_back(parent == none || is_kept(tree.vertices[parent]) ? none : numbers[parent]);
    rest.firsts.push_back(numbers[tree.firsts[k]]);
    rest.pivots.push_back(tree.pivots[k]);
    rest.borders.push_back(tree.borders[k]);
  }
  return rest;
}

}  // namespace

void keep_last(runtime::Runtime& rt, const SparseRows& pattern, std::span<const Index> kept, Elimination& elimination) {
  const Index n = pattern.order();
  const bool symmetric = elimination.symmetry != Symmetry::general;
  std::vector<bool> is_kept(n);
  for (const Index v : kept) is_kept[v] = true;
  Array<Index> row_of_col(n);
  for (Index k = 0; k < n; ++k) row_of_col[elimination.col_order[k]] = elimination.row_order[k];
  Array<Index> order = std::move(elimination.col_order);
  std::erase_if(order, [&](Index v) { return is_kept[v]; });
  append(order, kept);

  elimination.columns = transpose(rt, pattern);
  Graph graph = symmetric_graph(rt, pattern, elimination.columns.pattern, symmetric ? Array<Index>() : row_of_col);
  if (symmetric && !std::ranges::is_sorted(row_of_col)) {  // each pair stays one vertex
    const Array<Index> places = inverse_permutation(rt, order);
    const auto leader_of = [&](Index v) { return places[row_of_col[v]] < places[v] ? row_of_col[v] : v; };
    const Groups pairs(rt, tabulate<Index>(rt, n, leader_of));
    std::erase_if(order, [&](Index v) { return leader_of(v) != v; });
    for (Index& v : order) v = pairs.group_of[v];
    elimination.tree = without_kept(elimination_tree(rt, contract(rt, graph, pairs), order),
                                    [&](Index g) { return is_kept[pairs.members_of(g)[0]]; });
    elimination.col_order = pairs.expand(rt, elimination.tree.vertices);
  } else {
    elimination.tree = without_kept(elimination_tree(rt, graph, order), [&](Index v) { return is_kept[v]; });
    elimination.col_order = elimination.tree.vertices;
  }
  const Array<Index>& cols = elimination.col_order;
  elimination.row_order = tabulate<Index>(rt, count(cols), [&](Index k) { return row_of_col[cols[k]]; });
  elimination.kept.assign(kept.begin(), kept.end());

  Workload& work = elimination.work;
  work.flops = 0;
  work.entries = square(count(kept));
  for (Index k = 0; k < elimination.tree.nodes(); ++k) {
    work.flops += factor_flops(elimination.tree.pivots[k], elimination.tree.borders[k]);
    work.entries += factor_entries(elimination.tree.pivots[k], elimination.tree.borders[k]);
  }
}

void add_open_front(AssemblyTree& tree, const Array<Index>& kept) {
  const Index open = count(tree.fronts);
  for (Index f = 0; f < open; ++f) {
    if (tree.fronts[f].parent != none) continue;
    tree.fronts[f].parent = open;
    tree.children.push_back(f);
  }
  const Offset first_map = tree.fronts.back().first_map + tree.fronts.back().border;
  tree.fronts.push_back({count(kept), 0, none, count(tree.row_order), first_map, 0});
  tree.child_starts.push_back(count(tree.children));
  tree.open_fronts = {open};
  append(tree.row_order, kept);
  append(tree.col_order, kept);
}

}  // namespace sluice
