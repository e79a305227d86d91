#include "symbolic/stakes.hpp"

#include <cmath>

#include "core/loops.hpp"
#include "ordering/dissection/landmarks.hpp"

namespace sluice {
namespace {

/// For each vertex and edge end of a graph, on one core.
constexpr double minimum_degree_step = 50e-9;
constexpr double dissection_step = 280e-9;
/// The share of the dissection that runs on one thread.
constexpr double serial_share = 0.06;
/// The share of a factorization's time that dissection is hoped to save over minimum degree.
constexpr double hoped_saving = 0.35;

/// The solves and the memory gain from a better order too, which counts as so many more factorizations.
double uses(const Options& options) { return std::max(options.expected_factorizations, 1) + 1; }

/// In a mesh the degrees are much alike, and few vertices lie on chains or trees.
bool has_even_degrees(runtime::Runtime& rt, const Graph& graph) {
  const double mean = static_cast<double>(graph.starts.back()) / graph.vertices();
  const auto is_hub = [&](Index v) { return graph.degree(v) > 4 * mean; };
  return mean > 3.5 && first_where(rt, graph.vertices(), is_hub) == none;
}

}  // namespace

Stakes::Stakes(const Graph& graph, bool complex, const Options& options, Machine machine)
    : graph_(graph), complex_(complex), options_(options), machine_(machine) {}

double Stakes::seconds(const Workload& work) const {
  return uses(options_) * predicted_factor_seconds(work, {machine_.threads, gpu_pays(work, options_, machine_)});
}

double Stakes::flops_a_second() const {
  constexpr double many = 1e15;
  const Machine machine{machine_.threads, machine_.gpu && options_.placement != Placement::cpu};
  return many / uses(options_) / predicted_factor_seconds({.flops = many, .complex = complex_}, machine);
}

double Stakes::minimum_degree_seconds() const { return minimum_degree_step * steps(); }

double Stakes::dissection_seconds() const {
  constexpr double steps_a_thread = 10'000;
  const double threads = std::clamp<double>(steps() / steps_a_thread, 1, machine_.threads);
  return dissection_step * steps() * (serial_share + (1 - serial_share) / threads);
}

bool Stakes::dissection_is_quicker() const { return dissection_seconds() < minimum_degree_seconds(); }

bool Stakes::dissection_pays_on_mesh(runtime::Runtime& rt) const {
  constexpr Index least_vertices = 1000;
  if (graph_.vertices() < least_vertices || !has_even_degrees(rt, graph_)) return false;
  // Minimum degree leaves about this much on meshes of two and of three dimensions.
  const auto separator = static_cast<double>(dissection::middle_level_weight(graph_));
  const Workload work{15 * std::pow(separator, 3), static_cast<Offset>(15 * separator * separator), 0, complex_};
  return hoped_saving * seconds(work) > dissection_seconds() - minimum_degree_seconds();
}

bool Stakes::dissection_pays_after(const Workload& work) const {
  // No order can save the time that the pivots and the matrix's own entries take.
  const Workload least{0, graph_.starts.back(), work.order, complex_};
  return hoped_saving * (seconds(work) - seconds(least)) > dissection_seconds();
}

}  // namespace sluice
