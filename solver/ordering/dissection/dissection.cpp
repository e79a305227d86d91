#include "ordering/dissection/dissection.hpp"

#include <cmath>
#include <numeric>

#include "ordering/dissection/flow.hpp"
#include "ordering/dissection/leaf.hpp"
#include "ordering/dissection/multilevel.hpp"
#include "ordering/dissection/part.hpp"
#include "ordering/dissection/random.hpp"
#include "ordering/dissection/refine.hpp"

namespace sluice::dissection {
namespace {

struct Lineage {
  Index depth = 0;
  std::uint32_t seed = 0;
  Index wins = 0;
};

class Dissection {
 public:
  Dissection(Runtime& runtime, const Graph& whole, const DissectionOptions& options)
      : runtime_(runtime), whole_(whole), options_(options), numbers_(whole.vertices()) {}

  Array<Index> run() {
    Array<Index> order(whole_.vertices());
    Part root;
    root.originals.resize(whole_.vertices());
    std::iota(root.originals.begin(), root.originals.end(), 0);
    const std::uint32_t seed = branch(0, 0);
    dissect(whole_, root, {0, seed}, order);
    return order;
  }

 private:
  void flow(const Graph& graph, Separator& separator, double share) {
    const double degree = double(work(graph)) / graph.vertices();
    const double breadth = std::max(4.0 * count(separator.vertices), share * graph.vertices());
    refine_by_flow(graph, separator, std::max(2.0 * count(separator.vertices), std::min(breadth, 200000 / degree)));
  }

  Separator separate(const Graph& graph, Landmarks& landmarks, Lineage& lineage) {
    Separator level, multi;
    bool fresh = lineage.depth == 0;
    if (lineage.wins) {
      level = level_separator(runtime_, graph, landmarks);
      if (std::isfinite(level.cost()) && (lineage.depth % Index(2) != 0 || lineage.depth > 6 ||
                                          1.2 * probe_cost(graph, landmarks, lineage.seed) > level.cost())) {
        refine_by_moves(graph, level);
        return level;
      }
      fresh = true;
    }
    for_each_index(runtime_, 2, work(graph), [&](Index k) {
      if (k == 0) {
        multi =
            multilevel_separator(runtime_, graph, {Index(lineage.depth < 4 ? 4 : 1), lineage.depth < 6, lineage.seed});
        return;
      }
      if (fresh && 1) landmarks = find_landmarks(runtime_, graph, lineage.seed);
      if (landmarks.size == 0) return;
      level = level_separator(runtime_, graph, landmarks);
      refine_by_moves(graph, level);
    });
    const double level_cost = level.cost();
    const bool won = level_cost <= 1 * multi.cost();
    Separator best = std::move(won ? level : multi);
    if (lineage.depth < 6 && std::isfinite(best.cost())) flow(graph, best, won ? 0 : 0.12);
    lineage.wins = won && level_cost <= 1.02 * best.cost();
    if (level_cost > 1.3 * best.cost()) landmarks = {};
    if (best.weights[middle] == 0) lineage.depth = -1, lineage.wins = 0;
    return best;
  }

  void dissect(const Graph& graph, Part& part, Lineage lineage, std::span<Index> order) {
    if (count(order) <= options_.leaf_size) return order_leaf(whole_, part.originals, numbers_, order);
    Separator separator = separate(graph, part.landmarks, lineage);
    if (!std::isfinite(separator.cost()) ||
        separator.weights[middle] > 0.5 * (separator.weights[left] + separator.weights[right]))
      return order_leaf(whole_, part.originals, numbers_, order);

    std::sort(separator.vertices.begin(), separator.vertices.end());
    auto place = order.end() - count(separator.vertices);
    for (const Index v : separator.vertices) numbers_[*place++ = part.originals[v]] = none;
    std::array<Part, 2> halves = split(runtime_, graph, part.originals, part.landmarks, separator, options_.leaf_size);
    const Offset effort = 8 * work(graph);
    part = {};
    separator = {};
    const std::array<std::span<Index>, 2> orders = {
        order.first(halves[left].originals.size()),
        order.subspan(halves[left].originals.size(), halves[right].originals.size())};
    for_each_index(runtime_, 2, effort, [&](Index side) {
      dissect(halves[side].graph, halves[side], {lineage.depth + 1, branch(lineage.seed, 100 + side), lineage.wins},
              orders[side]);
    });
  }

  Runtime& runtime_;
  const Graph& whole_;
  DissectionOptions options_;
  Array<Index> numbers_;
};

}  // namespace
}  // namespace sluice::dissection

sluice::Array<sluice::Index> sluice::nested_dissection(runtime::Runtime& runtime, const Graph& graph,
                                                       const DissectionOptions& options) {
  if (graph.vertices() <= std::max(options.leaf_size, 2)) return minimum_degree(graph);
  return dissection::Dissection(runtime, graph, options).run();
}
