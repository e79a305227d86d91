#include "named.hpp"

#include <cmath>
#include <limits>
#include <string>

#include "sluice/error.hpp"

namespace sluice::bindings {
namespace {

template <class Value>
Value look_up(std::string_view what, std::string_view name,
              std::initializer_list<std::pair<std::string_view, Value>> table) {
  std::string known;
  for (const auto& [key, value] : table) {
    if (key == name) return value;
    known.append(known.empty() ? "" : ", ").append(key);
  }
  throw Error(Failure::bad_input, "'" + std::string(name) + "' is not one of the " + std::string(what) + ": " + known);
}

/// An option's value, and its name for messages.
struct Number {
  std::string_view name;
  double value;

  template <class Integer = int>
  Integer whole() const {
    const double limit = std::ldexp(1.0, std::numeric_limits<Integer>::digits);
    if (value == std::floor(value) && std::abs(value) < limit) return static_cast<Integer>(value);
    throw Error(Failure::bad_input, "the option " + std::string(name) + " takes a whole number of ordinary size");
  }
};

void set_ordering(Options& options, std::string_view choice) {
  options.ordering = look_up<Ordering>("orderings", choice,
                                       {{"auto", Ordering::automatic},
                                        {"dissection", Ordering::dissection},
                                        {"metis", Ordering::metis},
                                        {"amd", Ordering::amd},
                                        {"natural", Ordering::natural},
                                        {"ptscotch", Ordering::ptscotch}});
}

void set_placement(Options& options, std::string_view choice) {
  options.placement = look_up<Placement>(
      "placements", choice, {{"auto", Placement::automatic}, {"cpu", Placement::cpu}, {"gpu", Placement::gpu}});
}

void set_precision(Options& options, std::string_view choice) {
  options.precision =
      look_up<Precision>("precisions", choice, {{"full", Precision::full}, {"mixed", Precision::mixed}});
}

void set_form(Options& options, std::string_view choice) {
  options.form = look_up<Form>(
      "forms", choice, {{"auto", Form::automatic}, {"lu", Form::lu}, {"cholesky", Form::cholesky}, {"ldl", Form::ldl}});
}

void set_singular(Options& options, std::string_view choice) {
  options.singular = look_up<Singular>("ways with a singular matrix", choice,
                                       {{"error", Singular::error}, {"solve", Singular::solve}});
}

}  // namespace

void set_option(Options& options, std::string_view name, double value) {
  const auto set = look_up<void (*)(Options&, Number)>(
      "options that take a number", name,
      {{"threads", [](Options& o, Number n) { o.threads = n.whole(); }},
       {"gpus", [](Options& o, Number n) { o.gpus = n.whole(); }},
       {"gpu_id", [](Options& o, Number n) { o.gpu_id = n.whole(); }},
       {"expected_factorizations", [](Options& o, Number n) { o.expected_factorizations = n.whole(); }},
       {"pivot_threshold", [](Options& o, Number n) { o.pivot_threshold = n.value; }},
       {"tolerance", [](Options& o, Number n) { o.tolerance = n.value; }},
       {"deterministic", [](Options& o, Number n) { o.deterministic = n.whole() != 0; }},
       {"arrays_on_gpu", [](Options& o, Number n) { o.arrays_on_gpu = n.whole() != 0; }},
       {"block_size", [](Options& o, Number n) { o.block_size = n.whole(); }},
       {"memory_limit", [](Options& o, Number n) { o.memory_limit = n.whole<std::int64_t>(); }},
       {"gpu_memory_limit", [](Options& o, Number n) { o.gpu_memory_limit = n.whole<std::int64_t>(); }}});
  set(options, {name, value});
}

void set_choice(Options& options, std::string_view name, std::string_view choice) {
  const auto set = look_up<void (*)(Options&, std::string_view)>("options that take a word", name,
                                                                 {{"ordering", set_ordering},
                                                                  {"placement", set_placement},
                                                                  {"precision", set_precision},
                                                                  {"form", set_form},
                                                                  {"singular", set_singular}});
  set(options, choice);
}

Figures figures_of(const Statistics& statistics, const Accuracy& accuracy) {
  return {{"order", statistics.order},
          {"entries", statistics.entries},
          {"threads", statistics.threads},
          {"gpus", statistics.gpus},
          {"mixed_precision", statistics.mixed_precision ? 1 : 0},
          {"forecast_factor_entries", statistics.forecast.factor_entries},
          {"forecast_factor_flops", statistics.forecast.factor_flops},
          {"forecast_peak_host_bytes", statistics.forecast.peak_host_bytes},
          {"forecast_peak_device_bytes", statistics.forecast.peak_device_bytes},
          {"factor_entries", statistics.factor_entries},
          {"factor_flops", statistics.factor_flops},
          {"gpu_flop_share", statistics.gpu_flop_share},
          {"delayed_pivots", statistics.delayed_pivots},
          {"componentwise_error", accuracy.componentwise_error},
          {"normwise_error", accuracy.normwise_error},
          {"refinement_steps", accuracy.refinement_steps},
          {"gmres_steps", accuracy.gmres_steps},
          {"refactorizations", accuracy.refactorizations},
          {"strict_error", accuracy.strict_error},
          {"nearly_singular", accuracy.nearly_singular ? 1 : 0}};
}

}  // namespace sluice::bindings
