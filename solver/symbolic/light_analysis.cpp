#include "symbolic/light_analysis.hpp"

#include <algorithm>

#include "core/loops.hpp"
#include "core/symmetry.hpp"
#include "ordering/low_degree.hpp"
#include "ordering/minimum_degree.hpp"
#include "ordering/reduced_graph.hpp"
#include "ordering/shapes.hpp"
#include "symbolic/ordering_choice.hpp"
#include "symbolic/stakes.hpp"

namespace sluice {
namespace {

/// Thin factors take at most so many flops for each pivot, as with about four entries in each column of L.
constexpr double thin_flops = 40;
/// With a larger share of the vertices in the core, the usual analysis finds a better order in about the same time.
constexpr double largest_core = 0.25;
/// The same where the factors have to be thin.
constexpr double largest_thin_core = 0.05;
constexpr Index sampled_rows = 2048;

/// By a sample.
bool lacks_diagonal_entries(const SparseRows& pattern) {
  for (Index i = 0; i < pattern.order(); i += pattern.order() / 256 + 1) {
    if (pattern.find(i, i) == none) return true;
  }
  return false;
}

EliminationTree tree_of_core(runtime::Runtime& rt, const Graph& core) {
  if (core.vertices() == 0) return {};
  const ReducedGraph reduced(rt, core, {});
  return elimination_tree(rt, core, reduced.expand(rt, minimum_degree(reduced.graph())));
}

/// Orders the core, and hangs the vertices of low degree below its tree.
EliminationTree whole_tree(runtime::Runtime& rt, const LowDegreeElimination& low) {
  const LowDegreeElimination::Core core = low.core();
  const EliminationTree top = tree_of_core(rt, core.graph);
  const Index first_of_core = count(low.order()), order = first_of_core + top.nodes();
  Array<Index> vertices(order), parents(order), borders(order);
  std::ranges::copy(low.order(), vertices.begin());
  for (Index k = 0; k < top.nodes(); ++k) {
    const Index v = vertices[first_of_core + k] = core.originals[top.vertices[k]];
    parents[first_of_core + k] = top.parents[k] == none ? none : first_of_core + top.parents[k];
    borders[v] = top.borders[k];
  }
  const Array<Index> places = inverse_permutation(rt, vertices);
  for_each_index(rt, first_of_core, [&](Index k) {
    const std::span<const Index> border = low.border(vertices[k]);
    Index parent = order;
    for (const Index u : border) parent = std::min(parent, places[u]);
    parents[k] = border.empty() ? none : parent;
    borders[vertices[k]] = count(border);
  });
  return tree_from_parents(rt, std::move(vertices), std::move(parents), borders);
}

}  // namespace

bool suits_light_analysis(const SparseRows& pattern, const Options& options) {
  const Offset most_entries = std::min(Offset{8} * pattern.order(), LowDegreeElimination::most_entries);
  return options.ordering == Ordering::automatic && options.placement != Placement::gpu &&
         pattern.entries() <= most_entries;
}

std::optional<LightElimination> plan_lightly(runtime::Runtime& rt, const SparseRows& pattern, bool complex,
                                             const Options& options, Machine machine) {
  const Index order = pattern.order();
  const Stakes stakes(order, std::max<Offset>(pattern.entries() - order, 0), complex, options, machine);
  if (stakes.dissection_is_quicker() || (has_even_rows(rt, pattern) && !is_chain(pattern, sampled_rows)))
    return std::nullopt;
  // Pivoting keeps to a thin band only if the pattern is symmetric.
  const bool symmetric = is_symmetric(rt, pattern);
  const bool has_gaps = lacks_diagonal_entries(pattern);
  if (has_gaps && !symmetric) return std::nullopt;

  Elimination result;
  {
    const LowDegreeElimination low(pattern, symmetric);
    if (order - count(low.order()) > (has_gaps ? largest_thin_core : largest_core) * order) return std::nullopt;
    result.tree = whole_tree(rt, low);
  }
  result.work = workload_of(rt, result.tree, complex);
  if (stakes.dissection_pays_after(result.work)) return std::nullopt;
  result.ordering = minimum_degree_name;
  result.col_order = std::move(result.tree.vertices);
  result.row_order = result.col_order;
  const bool is_thin = result.work.flops <= thin_flops * order;
  return LightElimination{std::move(result), symmetric && is_thin};
}

}  // namespace sluice
