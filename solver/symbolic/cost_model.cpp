#include "symbolic/cost_model.hpp"

#include <algorithm>
#include <limits>

#include "symbolic/assembly_tree.hpp"

namespace sluice {
namespace {

double reals_in_scalar(bool complex) { return complex ? 2 : 1; }
double flops_in_operation(bool complex) { return complex ? 4 : 1; }

double seconds_at(const model::FactorSeconds& rates, const Workload& work) {
  return rates.fixed + rates.pivot * work.order +
         rates.entry * reals_in_scalar(work.complex) * static_cast<double>(work.entries) +
         rates.flop * flops_in_operation(work.complex) * work.flops;
}

}  // namespace

double predicted_factor_seconds(const Workload& work, Machine machine) {
  if (machine.gpu) {
    model::FactorSeconds rates = model::fronts_on_a_gpu;
    rates.entry /= machine.gpu_speed.memory;
    rates.flop /= machine.gpu_speed.flops;
    constexpr double pivots_a_level = 40;
    constexpr double a_pivot = model::gpu_path_pivot_seconds + model::gpu_level_seconds / pivots_a_level;
    return seconds_at(rates, work) + a_pivot * work.depth;
  }
  // Cores share a wide front, but not the narrow ones along a path.
  constexpr Offset widest_unshared = 128;
  const Offset width = std::min(work.entries / std::max(work.order, 1), widest_unshared);
  return std::max(seconds_at(model::fronts_on_a_core, work) / (1 + model::core_efficiency * (machine.threads - 1)),
                  seconds_at(model::fronts_on_a_core, {0, width * work.depth, work.depth, work.complex}));
}

bool gpu_pays(const Workload& work, const Options& options, Machine machine) {
  if (!machine.gpu || options.placement == Placement::cpu) return false;
  if (options.placement == Placement::gpu) return true;
  const double saved =
      predicted_factor_seconds(work, {machine.threads, false}) - predicted_factor_seconds(work, machine);
  return saved * std::max(options.expected_factorizations, 1) > (machine.gpu_started ? 0 : model::gpu_start_seconds);
}

FrontCosts front_costs(bool complex, Machine machine) {
  constexpr Index any = std::numeric_limits<Index>::max();
  FrontCosts costs{machine.gpu ? model::front_on_a_gpu : model::front_on_a_core,
                   machine.gpu || machine.threads > 4 ? 128 : any};
  costs.contribution *= reals_in_scalar(complex);
  costs.entry *= reals_in_scalar(complex);
  costs.flop *= flops_in_operation(complex);
  if (machine.gpu) {
    costs.flop /= machine.gpu_speed.flops;
    costs.level = machine.keeps_levels ? 0 : model::gpu_level_seconds;
    costs.pivot = model::gpu_path_pivot_seconds;
  }
  return costs;
}

double FrontCosts::of(Index pivots, Index border) const {
  return front + contribution * border * border + entry * static_cast<double>(factor_entries(pivots, border)) +
         flop * factor_flops(pivots, border);
}

}  // namespace sluice
