#include "symbolic/stakes.hpp"

#include <cmath>

#include "ordering/dissection/landmarks.hpp"
#include "ordering/dissection/skeleton.hpp"
#include "ordering/shapes.hpp"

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

}  // namespace

Stakes::Stakes(Index vertices, Offset edge_ends, bool complex, const Options& options, Machine machine)
    : vertices_(vertices), edge_ends_(edge_ends), complex_(complex), options_(options), machine_(machine) {}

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

bool Stakes::dissection_pays_on_mesh(runtime::Runtime& rt, const Graph& graph) const {
  constexpr Index least_vertices = 1000, least_grid = 100'000;
  if (vertices_ < least_vertices || !has_even_degrees(rt, graph)) return false;
  // Minimum degree leaves about this much on meshes of two and of three dimensions.
  const auto separator = static_cast<double>(dissection::middle_level_weight(graph));
  const double lower_levels = std::max(0.0, std::log2(vertices_ / 1e4));
  const auto entries = static_cast<Offset>(15 * separator * separator + 6 * lower_levels * vertices_);
  const Workload work{15 * std::pow(separator, 3), entries, 0, complex_};
  const double share = vertices_ >= least_grid && dissection::is_regular(graph) ? grid_share
                       : dissection::most_are_covered(graph)                    ? skeleton_share
                                                                                : 1;
  return hoped_saving * seconds_with_memory(work) > share * dissection_seconds() - minimum_degree_seconds();
}

bool Stakes::dissection_pays_after(const Workload& work) const {
  // No order can save the time that the pivots and the matrix's own entries take.
  const Workload least{0, edge_ends_, work.order, complex_};
  return hoped_saving * seconds_with_memory(work) * (1 - seconds(least) / seconds(work)) > dissection_seconds();
}

bool Stakes::another_dissection_pays(runtime::Runtime& rt, const Graph& graph, const Workload& work) const {
  constexpr double least_flops_a_step = 1000;
  if (work.flops <= least_flops_a_step * steps() || has_even_degrees(rt, graph)) return false;
  return options_.ordering == Ordering::dissection || lucky_saving * seconds(work) > dissection_seconds();
}

}  // namespace sluice
