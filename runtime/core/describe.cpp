#include <fmt/core.h>

#include <sluice/runtime/device.hpp>
#include <sluice/runtime/error.hpp>

#include "core/machine.hpp"
#include "core/settings.hpp"
#include "gpu/cuda_backend.hpp"

namespace sluice::runtime {
namespace {

double gibibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); }

}  // namespace

Resources describe(const Config& config) {
  const detail::Settings settings = detail::resolve(config);
  detail::Topology topology(settings.cpus);
  Resources resources{.cpus = static_cast<int>(settings.cpus.size()),
                      .cores = topology.cores(),
                      .numa_nodes = topology.numa_nodes(),
                      .cpu_quota = detail::cgroup_limits().cpus,
                      .workers = settings.workers,
                      .bind_workers = settings.bind_workers,
                      .scheduler = settings.scheduler,
                      .memory_limit = settings.memory_limit.value_or(detail::usable_memory()),
                      .built_with_cuda = detail::built_with_cuda(),
                      .gpus = {},
                      .gpu_problem = {}};
  try {
    const int count = settings.backend ? settings.backend->count() : 0;
    for (int id = 0; id < count; ++id) resources.gpus.push_back(settings.backend->describe(id));
  } catch (const DeviceError& error) {
    resources.gpus.clear();
    resources.gpu_problem = error.what();
  }
  const auto available = static_cast<int>(resources.gpus.size());
  for (const int id : detail::chosen_gpus(settings, available)) resources.gpus[id].used = true;
  return resources;
}

std::string to_string(const Resources& resources) {
  std::string text = fmt::format("CPUs       {} in the affinity mask (cores: {}, NUMA nodes: {})", resources.cpus,
                                 resources.cores, resources.numa_nodes);
  if (resources.cpu_quota) text += fmt::format(", with a quota of {:g}", *resources.cpu_quota);
  text += fmt::format("\nworkers    {}, {}bound to cores\n", resources.workers, resources.bind_workers ? "" : "not ");
  text += fmt::format("scheduler  {}\n", to_string(resources.scheduler));
  text += fmt::format("memory     {:.1f} GiB\n", gibibytes(resources.memory_limit));
  if (resources.gpus.empty()) {
    const std::string reason = resources.built_with_cuda ? resources.gpu_problem : "built without CUDA";
    text += fmt::format("GPUs       none{}{}\n", reason.empty() ? "" : ": ", reason);
  }
  for (const GpuDescription& gpu : resources.gpus) {
    text += fmt::format("GPU {:<7}{}, {:.1f} GiB", gpu.id, gpu.name, gibibytes(gpu.memory));
    if (gpu.rates.double_flops > 0) {
      text += fmt::format(" at {:.0f} GB/s, {:.1f} Tflop/s in double and {:.1f} in single precision",
                          gpu.rates.bytes / 1e9, gpu.rates.double_flops / 1e12, gpu.rates.single_flops / 1e12);
    }
    text += gpu.used ? "\n" : ", not used\n";
  }
  return text;
}

}  // namespace sluice::runtime
