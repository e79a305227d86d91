#include "core/gpu_probe.hpp"

#include "sluice/kernels/probe.hpp"
#include "sluice/runtime/task.hpp"

namespace sluice {

GpuProbe probe_for(const runtime::Runtime& rt) { return rt.gpus_are_cuda() ? kernels::cuda_problem : nullptr; }

std::string gpu_problem(runtime::Runtime& rt, GpuProbe probe) {
  const int gpus = rt.gpus();
  if (gpus == 0) return rt.gpu_problem();
  for (int gpu = 0; probe != nullptr && gpu < gpus; ++gpu) {
    std::string problem;
    runtime::TaskGroup group(rt);
    group.submit({.name = "probe", .place = runtime::Place::gpu(gpu), .cuda = [&](runtime::TaskContext&) {
                    problem = probe();
                  }});
    group.wait();
    if (!problem.empty()) return rt.gpu_name(gpu) + ": " + problem;
  }
  return "";
}

bool has_usable_gpus(runtime::Runtime& rt) { return rt.gpus() > 0 && gpu_problem(rt, probe_for(rt)).empty(); }

}  // namespace sluice
