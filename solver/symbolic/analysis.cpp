#include "symbolic/analysis.hpp"

#include <optional>

#include "core/loops.hpp"
#include "core/symmetry.hpp"
#include "ordering/dissection/random.hpp"
#include "ordering/graph_building.hpp"
#include "symbolic/amalgamation.hpp"
#include "symbolic/index_maps.hpp"
#include "symbolic/kept.hpp"
#include "symbolic/ordering_choice.hpp"

namespace sluice {
namespace {

bool is_fixed(Ordering ordering) { return ordering == Ordering::given || ordering == Ordering::natural; }

/// For each group, the one that holds the leader of its first member.
Array<Index> leaders_of(runtime::Runtime& rt, const Groups& groups, const Array<Index>& leaders) {
  return tabulate<Index>(rt, groups.size(), [&](Index g) { return groups.group_of[leaders[groups.members_of(g)[0]]]; });
}

/// Makes each pair of a symmetric matrix one vertex. So it stays together in the order, and in one front.
Groups merge_pairs(runtime::Runtime& rt, Graph& graph, Pivots& pivots) {
  Groups pairs(rt, tabulate<Index>(rt, graph.vertices(),
                                   [&](Index v) { return pivots.row_of_col[v] == v ? v : pivots.leaders[v]; }));
  graph = contract(rt, graph, pairs);
  pivots.leaders = leaders_of(rt, pairs, pivots.leaders);
  if (first_where(rt, pairs.size(), [&](Index g) { return pivots.leaders[g] != g; }) == none) pivots.leaders = {};
  return pairs;
}

/// Merges the graph's twins, if it has enough of them. A pivot that has to follow another one stays by itself.
std::optional<Groups> merge_twins(runtime::Runtime& rt, Graph& graph, Pivots& pivots, Ordering ordering) {
  if (is_fixed(ordering) || !pivots.network.empty()) return std::nullopt;
  const Array<Index> firsts = first_twins(rt, graph, pivots.leaders);
  if (firsts.empty()) return std::nullopt;
  Groups twins(rt, firsts);
  graph = contract_twins(rt, graph, twins);
  if (!pivots.leaders.empty()) pivots.leaders = leaders_of(rt, twins, pivots.leaders);
  return twins;
}

Elimination plan(runtime::Runtime& rt, const ScaledLevels& matrix, bool complex, const Array<Index>& matched_rows,
                 const Options& options, Machine machine, Symmetry symmetry) {
  Elimination result;
  result.symmetry = symmetry;
  const bool symmetric = symmetry != Symmetry::general;
  StepClock clock(result.steps);
  const bool is_own_transpose = is_symmetric(rt, matrix.pattern);
  if (!is_own_transpose) result.columns = transpose(rt, matrix.pattern);
  const SparseRows& columns = is_own_transpose ? matrix.pattern : result.columns.pattern;
  clock.charge("transpose");
  Pivots pivots =
      symmetric && is_fixed(options.ordering) ? Pivots{} : choose_pivots(rt, matrix, columns, matched_rows, symmetric);
  clock.charge("pivots");
  const Array<Index> diagonal;
  Graph graph = symmetric_graph(rt, matrix.pattern, columns, symmetric ? diagonal : pivots.row_of_col);
  const std::optional<Groups> twins = symmetric && !std::ranges::is_sorted(pivots.row_of_col)
                                          ? merge_pairs(rt, graph, pivots)
                                          : merge_twins(rt, graph, pivots, options.ordering);
  clock.charge("graph");

  // Minimum degree leaves a thread idle, and the top of a dissection most of many. LU will need the columns.
  const Offset entries = matrix.pattern.entries();
  const bool has_idle_thread = rt.workers() > 4 || entries < 32 * light_grain;
  const bool transposes_beside = is_own_transpose && !symmetric && has_idle_thread && entries > light_grain;
  Candidate chosen;
  runtime::parallel_for(rt, transposes_beside ? 2 : 1, [&](Offset job) {
    if (job == 0) chosen = choose_ordering(rt, graph, pivots, complex, options, machine, clock);
    if (job == 1) result.columns = transpose(rt, matrix.pattern);
  });
  result.ordering = chosen.name;
  result.work = chosen.work;
  result.tree = std::move(chosen.tree);
  result.col_order = twins ? twins->expand(rt, result.tree.vertices) : std::move(result.tree.vertices);
  const Array<Index>& cols = result.col_order;
  result.row_order = tabulate<Index>(
      rt, count(cols), [&](Index k) { return pivots.row_of_col.empty() ? cols[k] : pivots.row_of_col[cols[k]]; });
  graph = Graph();
  clock.charge("tree");
  return result;
}

/// Turns the exchanged rows of a symmetric tree into its pairs.
void mark_pairs(runtime::Runtime& rt, AssemblyTree& tree) {
  if (tree.row_order == tree.col_order) return;
  const Index n = count(tree.col_order);
  tree.pairs =
      tabulate<std::uint8_t>(rt, n, [&](Index k) { return k + 1 < n && tree.row_order[k] == tree.col_order[k + 1]; });
  tree.row_order = tree.col_order;
}

void shuffle_pivots(AssemblyTree& tree, unsigned seed) {
  for (const Front& front : tree.fronts) {
    for (Index k = 1; k < front.pivots; ++k) {
      const Index place = front.first_pivot + k;
      const Index other = front.first_pivot + dissection::pick(dissection::branch(seed, place), k + 1);
      std::swap(tree.row_order[place], tree.row_order[other]);
      std::swap(tree.col_order[place], tree.col_order[other]);
    }
  }
}

}  // namespace

template <class T>
Elimination plan_elimination(runtime::Runtime& rt, SparseView<T> matrix, const Matching& matching,
                             const Options& options, Machine machine, Symmetry symmetry) {
  return plan(rt, scaled_levels(matrix, matching.scaling), is_complex<T>, matching.row_of_col, options, machine,
              symmetry);
}

#define SLUICE_INSTANTIATE(T)                                                                                       \
  template Elimination plan_elimination(runtime::Runtime&, SparseView<T>, const Matching&, const Options&, Machine, \
                                        Symmetry);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

Elimination plan_diagonal_pivots(runtime::Runtime& rt, const SparseRows& pattern, bool complex, const Options& options,
                                 Machine machine) {
  const Scaling no_scaling;
  return plan(rt, {pattern, no_scaling, {}}, complex, {}, options, machine, Symmetry::general);
}

Analysis shape_fronts(runtime::Runtime& rt, Elimination& elimination, const Options& options, Machine machine,
                      unsigned shuffle) {
  Analysis analysis{
      {}, elimination.ordering, std::move(elimination.steps), gpu_pays(elimination.work, options, machine)};
  StepClock clock(analysis.steps);
  machine.gpu = analysis.on_gpu;
  analysis.tree = amalgamate(rt, elimination.tree, elimination.row_order, elimination.col_order,
                             front_costs(elimination.work.complex, machine));
  if (!elimination.kept.empty()) add_open_front(analysis.tree, elimination.kept);
  elimination.tree = {};
  analysis.tree.symmetry = elimination.symmetry;
  if (analysis.tree.is_symmetric()) mark_pairs(rt, analysis.tree);
  if (shuffle != 0 && !analysis.tree.is_symmetric()) shuffle_pivots(analysis.tree, shuffle);
  clock.charge("fronts");
  return analysis;
}

void map_fronts(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, Elimination elimination,
                Analysis& analysis) {
  StepClock clock(analysis.steps);
  if (elimination.columns.sources.empty() && !analysis.tree.is_symmetric())
    elimination.columns = transpose(rt, pattern);
  clock.charge("transpose");
  make_index_maps(rt, pattern, elimination.columns, scaling, analysis.tree);
  elimination = {};
  clock.charge("maps");
}

Analysis build_fronts(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, Elimination elimination,
                      const Options& options, Machine machine, unsigned shuffle) {
  Analysis analysis = shape_fronts(rt, elimination, options, machine, shuffle);
  map_fronts(rt, pattern, scaling, std::move(elimination), analysis);
  return analysis;
}

}  // namespace sluice
