#include "symbolic/stakes.hpp"

#include <cmath>

#include "core/loops.hpp"
#include "ordering/dissection/landmarks.hpp"
#include "ordering/dissection/skeleton.hpp"

namespace sluice {
namespace {

/// On a large regular grid level sets win, which leaves dissection this share of its time.
constexpr double grid_share = 0.57;
/// The same for a mesh of higher order, whose skeleton spares most of the coarsening.
constexpr double skeleton_share = 0.4;
/// The share of a factorization's time that dissection is hoped to save over minimum degree.
constexpr double hoped_saving = 0.35;
/// The same for one more dissection of an irregular graph, where luck makes a tenth of the flops, and at times a third.
constexpr double lucky_saving = 0.04;

/// The solves and the memory gain from a better order too, which counts as one more factorization.
double uses(const Options& options) { return std::max(options.expected_factorizations, 1) + 1.0; }

/// A GPU factors in less time than the ordering takes, but its memory bounds the problem. So there the smaller factors
/// of a careful dissection count as many more.
double uses_for_memory(const Options& options, bool on_gpu) { return uses(options) + (on_gpu ? 50 : 0); }

/// In a mesh the degrees are much alike, and few vertices lie on chains or trees. Elements of higher order make a
/// denser graph, in which the corners have several times the mean.
bool has_even_degrees(runtime::Runtime& rt, const Graph& graph) {
  const double mean = static_cast<double>(graph.starts.back()) / graph.vertices();
  const auto is_hub = [&](Index v) { return graph.degree(v) > (mean > 20 ? 16 : 4) * mean; };
  return mean > 3.5 && first_where(rt, graph.vertices(), is_hub) == none;
}

}  // namespace

Stakes::Stakes(const Graph& graph, bool complex, const Options& options, Machine machine)
    : graph_(graph), complex_(complex), options_(options), machine_(machine) {}

double Stakes::seconds(const Workload& work) const {
  return uses(options_) * predicted_factor_seconds(work, {machine_.threads, gpu_pays(work, options_, machine_)});
}

double Stakes::seconds_with_memory(const Workload& work) const {
  return seconds(work) * uses_for_memory(options_, gpu_pays(work, options_, machine_)) / uses(options_);
}

double Stakes::flops_a_second() const {
  constexpr double many = 1e15;
  const Machine machine{machine_.threads, gpu_may_factor()};
  return many / uses_for_memory(options_, machine.gpu) /
         predicted_factor_seconds({.flops = many, .complex = complex_}, machine);
}

double Stakes::minimum_degree_seconds() const { return model::minimum_degree_step_seconds * steps(); }

double Stakes::dissection_seconds() const {
  constexpr double steps_a_thread = 10'000;
  const double threads = std::clamp<double>(steps() / steps_a_thread, 1, machine_.threads);
  constexpr double serial = model::dissection_serial_share;
  return model::dissection_step_seconds * steps() * (serial + (1 - serial) / threads);
}

bool Stakes::dissection_is_quicker() const { return dissection_seconds() < minimum_degree_seconds(); }

bool Stakes::dissection_pays_on_mesh(runtime::Runtime& rt) const {
  constexpr Index least_vertices = 1000, least_grid = 100'000;
  if (graph_.vertices() < least_vertices || !has_even_degrees(rt, graph_)) return false;
  // Minimum degree leaves about this much on meshes of two and of three dimensions.
  const auto separator = static_cast<double>(dissection::middle_level_weight(graph_));
  const double lower_levels = std::max(0.0, std::log2(graph_.vertices() / 1e4));
  const auto entries = static_cast<Offset>(15 * separator * separator + 6 * lower_levels * graph_.vertices());
  const Workload work{15 * std::pow(separator, 3), entries, 0, complex_};
  const double share = graph_.vertices() >= least_grid && dissection::is_regular(graph_) ? grid_share
                       : dissection::most_are_covered(graph_)                            ? skeleton_share
                                                                                         : 1;
  return hoped_saving * seconds_with_memory(work) > share * dissection_seconds() - minimum_degree_seconds();
}

bool Stakes::dissection_pays_after(const Workload& work) const {
  // No order can save the time that the pivots and the matrix's own entries take.
  const Workload least{0, graph_.starts.back(), work.order, complex_};
  return hoped_saving * seconds_with_memory(work) * (1 - seconds(least) / seconds(work)) > dissection_seconds();
}

bool Stakes::another_dissection_pays(runtime::Runtime& rt, const Workload& work) const {
  constexpr double least_flops_a_step = 1000;
  if (work.flops <= least_flops_a_step * steps() || has_even_degrees(rt, graph_)) return false;
  return options_.ordering == Ordering::dissection || lucky_saving * seconds(work) > dissection_seconds();
}

}  // namespace sluice
