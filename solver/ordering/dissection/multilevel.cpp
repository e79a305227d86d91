#include "ordering/dissection/multilevel.hpp"

#include <numeric>

#include "ordering/dissection/coarsen.hpp"
#include "ordering/dissection/random.hpp"
#include "ordering/dissection/refine.hpp"

namespace sluice::dissection {
namespace {

/// Grows the left side breadth first from a vertex until it is the heavier. Its frontier is the middle.
Separator grow_separator(const Graph& graph, Offset total_weight, Index root) {
  Separator separator{Array<Side>(graph.vertices(), right), {}, {0, total_weight, 0}};
  std::vector<Index>& queue = separator.vertices;
  queue.reserve(graph.vertices());
  const SideWeights& weights = separator.weights;
  const auto shift = [&](Index v, Side to) {
    separator.put(graph, v, to);
    if (to == middle) queue.push_back(v);
  };
  Index head = 0;
  while (weights[left] < weights[right]) {
    if (head == count(queue)) {
      while (separator.sides[root] != right) root = (root + 1) % graph.vertices();
      shift(root, middle);
    }
    const Index v = queue[head++];
    shift(v, left);
    for (const Index u : graph.around(v)) {
      if (separator.sides[u] == right) shift(u, middle);
    }
  }
  queue.erase(queue.begin(), queue.begin() + head);
  return separator;
}

class Multilevel {
 public:
  Multilevel(Runtime& runtime, const Graph& graph)
      : runtime_(runtime),
        total_weight_(std::accumulate(graph.weights.begin(), graph.weights.end(), Offset{0})),
        trial_size_(std::max<Index>(graph.vertices() / 30, 400)),
        is_dense_(graph.starts.back() > Offset{10} * graph.vertices()) {}

  Separator separate(const Graph& graph, std::span<const float> strengths, Index trials, std::uint32_t seed) const {
    if (graph.vertices() <= 80) return separate_directly(graph, seed);
    if (trials > 1 && graph.vertices() <= trial_size_) {
      std::vector<Separator> candidates(trials);
      for_each_index(runtime_, trials, trials * work(graph),
                     [&](Index k) { candidates[k] = separate(graph, strengths, 1, branch(seed, k)); });
      return cheapest(std::move(candidates));
    }
    const CoarseGraph coarse = coarsen(runtime_, graph, strengths, cluster_rules(graph, seed));
    if (coarse.graph.vertices() > 0.9 * graph.vertices()) return separate_directly(graph, seed);
    const Separator rough = separate(coarse.graph, coarse.strengths, trials, branch(seed, 0));
    Separator separator = make_separator(
        runtime_, graph,
        [sides = rough.sides.data(), map = coarse.coarse_vertex.data()](Index v) { return sides[map[v]]; });
    smooth_in_patches(runtime_, graph, separator);
    refine_by_moves(graph, separator);
    if (separator.weights[middle] > 0.25 * total_weight_) {
      Separator direct = separate_directly(graph, seed);
      if (direct.cost() < separator.cost()) separator = std::move(direct);
    }
    return separator;
  }

 private:
  ClusterRules cluster_rules(const Graph& graph, std::uint32_t seed) const {
    const Index size = graph.vertices() > (is_dense_ ? 500 : 40'000) ? 4 : 2;
    const Offset max_weight = std::min<Offset>(2 * size * total_weight_ / graph.vertices(), 2 * total_weight_ / 80);
    return {size, static_cast<Index>(max_weight), seed};
  }

  Separator separate_directly(const Graph& graph, std::uint32_t seed) const {
    std::vector<Separator> candidates;
    for (Index k = 0; k < 3; ++k) {
      candidates.push_back(grow_separator(graph, total_weight_, pick(branch(seed, k), graph.vertices())));
      refine_by_moves(graph, candidates.back());
    }
    return cheapest(std::move(candidates));
  }

  Runtime& runtime_;
  Offset total_weight_;
  Index trial_size_;  ///< The trials part ways at the first level with no more vertices than this.
  bool is_dense_;     ///< With many neighbours to choose from, larger clusters lose next to nothing.
};

}  // namespace

Separator multilevel_separator(Runtime& runtime, const Graph& graph, const MultilevelPlan& plan) {
  return Multilevel(runtime, graph).separate(graph, {}, plan.trials, plan.seed);
}

}  // namespace sluice::dissection
