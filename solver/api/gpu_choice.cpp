#include "api/gpu_choice.hpp"

#include <fmt/core.h>

#include "sluice/error.hpp"

namespace sluice {
namespace {

model::GpuSpeed speed_of(const runtime::GpuRates& rates, bool single) {
  model::GpuSpeed speed;
  if (rates.double_flops > 0 && rates.single_flops > 0) {
    const double in_double = single ? model::batched_flop_share : 1;
    speed.flops = 1 / (in_double / rates.double_flops + (1 - in_double) / rates.single_flops) / model::h200_flops;
  }
  if (rates.bytes > 0) speed.memory = rates.bytes / model::h200_bytes;
  return speed;
}

/// Whether factors in single precision would take the GPU less than half the time that the chosen device needs.
bool mixed_precision_pays(const Workload& work, Machine chosen, const runtime::GpuRates& rates) {
  const Machine mixed{chosen.threads, true, true, speed_of(rates, true)};
  return 2 * predicted_factor_seconds(work, mixed) < predicted_factor_seconds(work, chosen);
}

/// All that the first factorization on a GPU costs beyond the later ones.
double start_seconds(const runtime::Runtime& rt) {
  switch (rt.gpu_warmth()) {
    case runtime::GpuWarmth::started: return model::gpu_first_use_seconds;
    case runtime::GpuWarmth::in_process: return model::gpu_attach_seconds;
    default: return model::gpu_start_seconds;
  }
}

bool running_gpu_pays(const runtime::Runtime& rt, const Workload& work, const Options& options, Machine machine) {
  if (!machine.gpu || options.placement != Placement::automatic) return false;
  const double saved = predicted_factor_seconds(work, {machine.threads}) - predicted_factor_seconds(work, machine);
  return saved > 0 && saved * std::max(options.expected_factorizations, 1) > start_seconds(rt);
}

}  // namespace

bool should_move_to_gpu(const runtime::Runtime& rt, const Options& options, const Statistics& on_cpu, bool complex,
                        Offset factorizations) {
  if (options.placement != Placement::automatic || options.gpus == 0 || !rt.may_have_gpus()) return false;
  if (on_cpu.gpus > 0 || !on_cpu.gpu_note.empty()) return false;
  const Forecast& forecast = on_cpu.forecast;
  const Workload work{forecast.factor_flops, forecast.factor_entries, static_cast<Index>(on_cpu.order), complex};
  const double saved = forecast.factor_seconds - predicted_factor_seconds(work, {on_cpu.threads, true});
  const double analysis = model::dissection_step_seconds * static_cast<double>(on_cpu.order + on_cpu.entries);
  const double gain = saved * static_cast<double>(factorizations) - analysis;
  return gain > 0 && gain > start_seconds(rt);
}

GpuChoice choose_gpus(runtime::Runtime& rt, const Workload& work, bool single, const Options& options, Machine machine,
                      GpuProbe probe) {
  GpuChoice choice{.machine = {machine.threads}};
  const bool forced = options.placement == Placement::gpu;
  const bool may_pay = gpu_pays(work, options, machine) || running_gpu_pays(rt, work, options, machine);
  // Where there is no way back, the first kernel finds what the probe would, and a small matrix loads no cuBLAS.
  const std::string problem = may_pay ? gpu_problem(rt, forced ? nullptr : probe) : "";
  if (!problem.empty()) {
    if (forced || options.gpus) throw Error(Failure::device, "the GPU that was asked for cannot be used: " + problem);
    choice.note = "the CPU factors, because the GPU cannot: " + problem;
    return choice;
  }
  if (!may_pay || rt.gpus() == 0) {
    if (forced) throw Error(Failure::device, "placement on the GPU was asked for, but no GPU can be used");
    return choice;
  }

  const runtime::GpuRates rates = rt.gpu_rates(0);
  choice.machine = {machine.threads, true, true, speed_of(rates, single)};
  choice.machine.gpu = gpu_pays(work, options, choice.machine);
  choice.gpus = choice.machine.gpu ? rt.gpus() : 0;
  if (!choice.machine.gpu) {
    choice.note = fmt::format("the CPU factors, because it should be quicker than the {}", rt.gpu_name(0));
  }
  if (!single && options.precision != Precision::mixed && mixed_precision_pays(work, choice.machine, rates)) {
    choice.note += fmt::format("{}mixed precision should be quicker, since the {} is slow in double precision",
                               choice.note.empty() ? "" : "; ", rt.gpu_name(0));
  }
  return choice;
}

}  // namespace sluice
