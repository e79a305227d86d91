#include "symbolic/ordering_choice.hpp"

#include <fmt/core.h>

#include "core/loops.hpp"
#include "ordering/libraries.hpp"
#include "ordering/reduced_graph.hpp"
#include "sluice/error.hpp"
#include "symbolic/assembly_tree.hpp"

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

Workload workload_of(const EliminationTree& tree, bool complex) {
  Workload work{.complex = complex};
  for (Index k = 0; k < tree.nodes(); ++k) {
    work.flops += factor_flops(tree.pivots[k], tree.borders[k]);
    work.entries += factor_entries(tree.pivots[k], tree.borders[k]);
    work.order += tree.pivots[k];
  }
  return work;
}

}  // namespace

Candidate choose_ordering(runtime::Runtime& rt, const Graph& graph, const Pivots& pivots, bool complex,
                          const Options& options, Machine machine, StepClock& clock) {
  const auto assess = [&](const char* name, const Array<Index>& order) {
    clock.charge("ordering");
    Candidate candidate{name, elimination_tree(rt, graph, order), {}};
    candidate.work = workload_of(candidate.tree, complex);
    clock.charge("tree");
    return candidate;
  };
  if (options.ordering == Ordering::given) return assess("given", checked_permutation(options, graph.vertices()));
  if (options.ordering == Ordering::natural) {
    return assess("natural", tabulate<Index>(rt, graph.vertices(), [](Index v) { return v; }));
  }

  const ReducedGraph reduced(rt, graph, pivots.leaders);
  clock.charge("graph");
  const auto complete = [&](const char* name, Array<Index> order) {
    order = reduced.expand(std::move(order));
    if (!pivots.network.empty()) postpone_weak_pivots(pivots, order);
    return assess(name, order);
  };
  const auto metis = [&] { return complete("metis", metis_ordering(reduced.graph())); };
  if (options.ordering == Ordering::metis || options.ordering == Ordering::dissection) return metis();
  Candidate best = complete("amd", amd_ordering(reduced.graph()));
  if (options.ordering == Ordering::amd) return best;
  const double seconds = predicted_factor_seconds(best.work, machine) * options.expected_factorizations;
  if (seconds / 2 < 1e-6 * static_cast<double>(reduced.graph().starts.back())) return best;
  Candidate other = metis();
  return other.work.flops < best.work.flops ? other : best;
}

}  // namespace sluice
