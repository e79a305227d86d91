#include "symbolic/cost_model.hpp"

#include <algorithm>
#include <limits>

namespace sluice {
namespace {

/// The seconds that a device takes for a factorization, as a sum over what it must do.
struct Rates {
  double fixed;
  double pivot;
  double entry;  ///< For a real entry of the factors, with the assembly that comes with it.
  double flop;
};

constexpr Rates core_rates{0, 60e-9, 8e-9, 1 / 35e9};
constexpr Rates gpu_rates{3e-3, 2e-9, 0.07e-9, 1 / 50e12};
constexpr double gpu_start_seconds = 0.4;
/// The share of a core's speed that each further core adds.
constexpr double core_efficiency = 0.75;

double reals_in_scalar(bool complex) { return complex ? 2 : 1; }
double flops_in_operation(bool complex) { return complex ? 4 : 1; }

double seconds_at(const Rates& rates, const Workload& work) {
  return rates.fixed + rates.pivot * work.order +
         rates.entry * reals_in_scalar(work.complex) * static_cast<double>(work.entries) +
         rates.flop * flops_in_operation(work.complex) * work.flops;
}

}  // namespace

double predicted_factor_seconds(const Workload& work, Machine machine) {
  if (machine.gpu) return seconds_at(gpu_rates, work);
  return seconds_at(core_rates, work) / (1 + core_efficiency * (machine.threads - 1));
}

bool gpu_pays(const Workload& work, const Options& options, Machine machine) {
  if (!machine.gpu || options.placement == Placement::cpu) return false;
  if (options.placement == Placement::gpu) return true;
  const double saved =
      predicted_factor_seconds(work, {machine.threads, false}) - predicted_factor_seconds(work, machine);
  return saved * std::max(options.expected_factorizations, 1) > (machine.gpu_started ? 0 : gpu_start_seconds);
}

FrontCosts front_costs(bool complex, Machine machine) {
  constexpr Index any = std::numeric_limits<Index>::max();
  // The fronts that may be merged are small, and a GPU does their flops at about half its rate.
  FrontCosts costs = machine.gpu ? FrontCosts{40e-9, 12e-12, 150e-12, 2 * gpu_rates.flop, 128}
                                 : FrontCosts{50e-9, 0.4e-9, 2e-9, core_rates.flop, machine.threads > 4 ? 128 : any};
  costs.contribution *= reals_in_scalar(complex);
  costs.entry *= reals_in_scalar(complex);
  costs.flop *= flops_in_operation(complex);
  return costs;
}

}  // namespace sluice
