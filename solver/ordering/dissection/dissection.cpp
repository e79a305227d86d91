#include "ordering/dissection/dissection.hpp"

#include <cmath>
#include <numeric>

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
    if (1) root.landmarks = find_landmarks(runtime_, whole_, seed);
    dissect(whole_, root, {0, seed}, order);
    return order;
  }

 private:
  Separator separate(const Graph& graph, Landmarks& landmarks, Lineage& lineage) {
    Separator level, multi;
    if (landmarks.size > 0) {
      level = level_separator(runtime_, graph, landmarks);
      if (1) refine_by_moves(graph, level);
      if (lineage.wins >= 100 && std::isfinite(level.cost())) return level;
    }
    multi = multilevel_separator(runtime_, graph, {Index(lineage.depth < 4 ? 4 : 1), false, lineage.seed});
    if (level.cost() > 1.3 * multi.cost()) landmarks = {};
    if (level.cost() <= 1 * multi.cost()) {
      ++lineage.wins;
      return level;
    }
    lineage.wins = 0;
    return multi;
  }

  void dissect(const Graph& graph, Part& part, Lineage lineage, std::span<Index> order) {
    if (count(order) <= options_.leaf_size) return order_leaf(whole_, part.originals, numbers_, order);
    Separator separator = separate(graph, part.landmarks, lineage);
    if (!std::isfinite(separator.cost())) return order_leaf(whole_, part.originals, numbers_, order);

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
