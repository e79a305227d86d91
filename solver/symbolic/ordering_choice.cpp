#include "symbolic/ordering_choice.hpp"

#include <fmt/core.h>

#include "core/scans.hpp"
#include "ordering/dissection/dissection.hpp"
#include "ordering/dissection/peel.hpp"
#include "ordering/libraries.hpp"
#include "ordering/minimum_degree.hpp"
#include "ordering/reduced_graph.hpp"
#include "sluice/error.hpp"
#include "symbolic/assembly_tree.hpp"
#include "symbolic/bottom_up.hpp"
#include "symbolic/stakes.hpp"

namespace sluice {
namespace {

Array<Index> checked_permutation(const Options& options, Index order) {
  const std::vector<std::int64_t>& given = options.permutation;
  const auto refuse = [](const std::string& cause) { throw Error(Failure::bad_input, "the permutation " + cause); };
  if (std::ssize(given) != order)
    refuse(fmt::format("has {} numbers, but the matrix has order {}", given.size(), order));
  Array<Index> places(order, none);
  const int base = options.index_base;
  for (Index k = 0; k < order; ++k) {
    if (given[k] < 0 || given[k] >= order) refuse(fmt::format("names no column of the matrix at place {}", k + base));
    if (places[given[k]] != none) {
      refuse(fmt::format("names column {} twice, at places {} and {}", given[k] + base, places[given[k]] + base,
                         k + base));
    }
    places[given[k]] = k;
  }
  return {given.begin(), given.end()};
}

/// The light vertices of a large graph go quicker in parallel rounds. But a graph that all but vanishes in them is made
/// of chains, which minimum degree orders quickly, and with less fill.
Array<Index> peeled_minimum_degree(runtime::Runtime& rt, const Graph& graph, bool shallow) {
  constexpr Index least_vertices = 50'000;
  if (graph.vertices() < least_vertices) return minimum_degree(graph, shallow);
  Array<Index> order(graph.vertices());
  const std::optional<dissection::Peeled> core = dissection::peel(rt, graph, order);
  if (!core || core->graph.vertices() < graph.vertices() / 50) return minimum_degree(graph, shallow);
  const Array<Index> rest = minimum_degree(core->graph, shallow);
  std::ranges::transform(rest, order.end() - count(rest), [&](Index v) { return core->originals[v]; });
  return order;
}

/// The leaders with which their followers are ordered as one vertex. A follower of much higher degree, such as the
/// pressure at an element's corner, comes later by itself nearly always, and would only drag its leader into
/// separators.
Array<Index> ties_for_ordering(runtime::Runtime& rt, const Graph& graph, const Array<Index>& leaders) {
  const auto is_tied = [&](Index v) {
    return leaders[v] != v && 2.0 * graph.degree(v) < 3.0 * graph.degree(leaders[v]);
  };
  if (first_where(rt, count(leaders), is_tied) == none) return {};
  return tabulate<Index>(rt, count(leaders), [&](Index v) { return is_tied(v) ? leaders[v] : v; });
}

Index depth_of(runtime::Runtime& rt, const EliminationTree& tree) {
  Array<Index> heights(tree.nodes());
  const auto tallest = [&](Index first, Index last) {
    Index height = 0;
    for (Index root = last; root >= first; root = tree.firsts[root] - 1) height = std::max(height, heights[root]);
    return height;
  };
  bottom_up(rt, tree.firsts, light_grain, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) heights[k] = tree.pivots[k] + tallest(tree.firsts[k], k - 1);
  });
  return tallest(0, tree.nodes() - 1);
}

}  // namespace

Workload workload_of(runtime::Runtime& rt, const EliminationTree& tree, bool complex) {
  const std::vector<Workload> parts = by_chunks(rt, tree.nodes(), [&](Index begin, Index end) {
    Workload part;
    for (Index k = begin; k < end; ++k) {
      part.flops += factor_flops(tree.pivots[k], tree.borders[k]);
      part.entries += factor_entries(tree.pivots[k], tree.borders[k]);
      part.order += tree.pivots[k];
    }
    return part;
  });
  Workload work{.complex = complex, .depth = depth_of(rt, tree)};
  for (const Workload& part : parts) {
    work.flops += part.flops;
    work.entries += part.entries;
    work.order += part.order;
  }
  return work;
}

Candidate choose_ordering(runtime::Runtime& rt, const Graph& graph, const Pivots& pivots, bool complex,
                          const Options& options, Machine machine, StepClock& clock) {
  const auto assess = [&](const char* name, const Array<Index>& order) {
    clock.charge("ordering");
    Candidate candidate{name, elimination_tree(rt, graph, order), {}};
    candidate.work = workload_of(rt, candidate.tree, complex);
    clock.charge("tree");
    return candidate;
  };
  if (options.ordering == Ordering::given) return assess("given", checked_permutation(options, graph.vertices()));
  if (options.ordering == Ordering::natural) {
    return assess("natural", tabulate<Index>(rt, graph.vertices(), [](Index v) { return v; }));
  }

  const ReducedGraph reduced(rt, graph, ties_for_ordering(rt, graph, pivots.leaders));
  clock.charge("graph");
  const auto complete = [&](const char* name, Array<Index> order) {
    order = reduced.expand(rt, std::move(order));
    if (!pivots.leaders.empty()) postpone_followers(pivots.leaders, order);
    if (!pivots.network.empty()) postpone_weak_pivots(pivots, order);
    return assess(name, order);
  };
  const Graph& rest = reduced.graph();
  if (options.ordering == Ordering::metis) return complete("metis", metis_ordering(rest));
  if (options.ordering == Ordering::amd) return complete("amd", amd_ordering(rest));

  const Stakes stakes(rest.vertices(), rest.starts.back(), complex, options, machine);
  const bool only_dissection = options.ordering == Ordering::dissection;
  const auto dissect = [&] {
    constexpr std::uint32_t most_seeds = 3;
    DissectionOptions plan{.flops_a_second = only_dissection ? 0 : stakes.flops_a_second(),
                           .shallow = stakes.gpu_may_factor()};
    const auto by_plan = [&] {
      return complete("dissection", machine.dissector != nullptr ? machine.dissector->dissect(rt, rest, plan)
                                                                 : nested_dissection(rt, rest, plan));
    };
    Candidate best = by_plan();
    while (++plan.seed < most_seeds && stakes.another_dissection_pays(rt, rest, best.work)) {
      Candidate other = by_plan();
      if (other.work.flops < best.work.flops) best = std::move(other);
    }
    return best;
  };
  if (only_dissection || stakes.dissection_is_quicker() || stakes.dissection_pays_on_mesh(rt, rest)) return dissect();
  // A shallow tree costs dissection nothing, but minimum degree some fill, which a CPU would have to pay for.
  const bool shallow = machine.gpu && options.placement == Placement::gpu;
  Candidate first = complete(minimum_degree_name, peeled_minimum_degree(rt, rest, shallow));
  if (!stakes.dissection_pays_after(first.work)) return first;
  Candidate second = dissect();
  return stakes.seconds(second.work) < stakes.seconds(first.work) ? std::move(second) : std::move(first);
}

}  // namespace sluice
