// Two methods compete for a cut. Level sets cost almost nothing and find the diagonal planes of a regular mesh, which
// are smaller than any that the multilevel method sees. The multilevel method works on every graph.
#include "ordering/dissection/cut.hpp"

#include <cmath>

#include "core/machine_model.hpp"
#include "ordering/dissection/flow.hpp"
#include "ordering/dissection/multilevel.hpp"
#include "ordering/dissection/refine.hpp"

namespace sluice::dissection {
namespace {

/// Below these depths a part holds too little of the work to deserve several trials, or a maximum flow.
constexpr Index trial_depth = 2;
constexpr Index flow_depth = 7;

/// The flops that polishing a separator can be hoped to save: a tenth of those of its part.
double flops_at_stake(const Separator& separator) {
  return 3 * std::pow(static_cast<double>(separator.weights[middle]), 3);
}

/// Refines by flow in as wide a band as is worth its time. A level set that won needs only a narrow one.
void polish(Runtime& runtime, const Graph& graph, Separator& separator, Index depth, bool is_level_set,
            double flops_a_second) {
  constexpr double most_work = 200'000;  // On each side of the band, unless the separator is very large.
  const double steps_a_vertex = static_cast<double>(work(graph)) / graph.vertices();
  const double size = count(separator.vertices);
  const double wanted = std::max(4 * size, is_level_set ? 0 : 0.12 * graph.vertices());
  double breadth = std::max(2 * size, std::min(wanted, most_work / steps_a_vertex));
  if (flops_a_second > 0) {
    breadth = std::min(breadth, flops_at_stake(separator) / flops_a_second / model::flow_step_seconds / steps_a_vertex);
  }
  if (breadth < 2 * size) return;
  refine_by_flow(runtime, graph, separator, static_cast<Index>(breadth), runtime.workers() >> depth);
}

/// In a large mesh with many neighbours to a vertex, they are ragged unless the mesh is regular.
bool level_sets_may_win(const Graph& graph, const Part& part) {
  if (graph.vertices() < 20'000) return true;
  return part.covers.empty() && (graph.starts.back() < Offset{12} * graph.vertices() || is_regular(graph));
}

Separator contest(Runtime& runtime, const Graph& graph, Part& part, Lineage& lineage, double flops_a_second) {
  Landmarks& landmarks = part.landmarks;
  const bool needs_landmarks = lineage.precedent.cost > 0 || (lineage.depth == 0 && level_sets_may_win(graph, part));
  Separator level;
  Separator multilevel;
  for_each_index(runtime, 2, work(graph), [&](Index method) {
    if (method == 0) {
      const MultilevelPlan plan{lineage.depth < trial_depth ? 4 : 1, lineage.seed};
      multilevel = part.covers.empty() ? multilevel_separator(runtime, graph, plan)
                                       : skeleton_separator(runtime, graph, part.covers, plan);
      return;
    }
    if (needs_landmarks) landmarks = find_landmarks(runtime, graph, lineage.seed);
    if (landmarks.size == 0) return;
    level = level_separator(runtime, graph, landmarks);
    refine_by_moves(graph, level);
  });
  const double level_cost = level.cost();
  const bool level_won = level_cost <= multilevel.cost();
  Separator best = std::move(level_won ? level : multilevel);
  if (lineage.depth < flow_depth && std::isfinite(best.cost())) {
    polish(runtime, graph, best, lineage.depth, level_won, flops_a_second);
  }

  const bool level_held = level_won && level_cost <= 1.02 * best.cost() && best.weights[middle] > 0;
  lineage.precedent = level_held ? Precedent{best.cost(), best.total()} : Precedent{};
  if (level_cost > 1.3 * best.cost()) landmarks = {};
  return best;
}

}  // namespace

bool Precedent::vouches_for(const Separator& level) const {
  const double exponent = std::clamp(std::log(cost) / std::log(weight), 1.0 / 2, 2.0 / 3);
  return level.cost() <= 1.3 * cost * std::pow(level.total() / weight, exponent) + 3;
}

Separator cut(Runtime& runtime, const Graph& graph, Part& part, Lineage& lineage, double flops_a_second) {
  Separator separator;
  const bool has_precedent = lineage.precedent.cost > 0;
  if (has_precedent) separator = level_separator(runtime, graph, part.landmarks);
  if (has_precedent && lineage.precedent.vouches_for(separator)) {
    refine_by_moves(graph, separator);
  } else {
    separator = contest(runtime, graph, part, lineage, flops_a_second);
  }
  lineage.depth += separator.weights[middle] > 0;
  return separator;
}

}  // namespace sluice::dissection
