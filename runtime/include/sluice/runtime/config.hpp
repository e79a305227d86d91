// The settings of a runtime, and what they come to on this machine.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::runtime {

class DeviceBackend;

enum class Scheduler {
  eager,  ///< one priority queue; a task that can run anywhere goes to the least busy unit
  ws,     ///< a priority queue for each worker, with stealing; such a task follows its data
  dmda,   ///< as ws, but such a task goes where it is predicted to finish first, transfers included
};

/// Throws UsageError, listing the names, if `name` is none of them.
Scheduler parse_scheduler(std::string_view name);
const char* to_string(Scheduler scheduler);

/// What is left out comes from the environment variable named beside it, and then from the hardware.
struct Config {
  std::optional<int> workers{};                      ///< SLUICE_NCPU: CPU threads, the waiting one included
  std::optional<int> gpus{};                         ///< SLUICE_NCUDA: at most this many; one if neither is set
  std::optional<std::vector<int>> gpu_ids{};         ///< SLUICE_WORKERS_CUDAID: which ones, in the driver's numbering
  std::optional<int> streams{};                      ///< SLUICE_NWORKER_PER_CUDA: ordinary streams of each GPU
  std::optional<bool> bind_workers{};                ///< the opposite of SLUICE_WORKERS_NOBIND
  std::optional<std::size_t> memory_limit{};         ///< bytes of host memory; SLUICE_LIMIT_CPU_MEM, in MiB
  std::optional<std::size_t> gpu_memory_limit{};     ///< bytes on each GPU; SLUICE_LIMIT_CUDA_MEM, in MiB
  std::optional<std::size_t> pinned_memory_limit{};  ///< bytes; SLUICE_LIMIT_PINNED_MEM, in MiB
  std::optional<int> max_submitted_tasks{};          ///< SLUICE_LIMIT_MAX_SUBMITTED_TASKS: where throttling starts
  std::optional<Scheduler> scheduler{};              ///< SLUICE_SCHED
  std::optional<std::string> trace_file{};           ///< SLUICE_TRACE: a Chrome trace is written here
  std::shared_ptr<DeviceBackend> backend{};          ///< stands in for CUDA, as the simulated device does
};

/// The peaks of a GPU, in a second, from what it says about itself. They are 0 where it says nothing.
struct GpuRates {
  double double_flops = 0;  ///< with the tensor cores, if those do double precision
  double single_flops = 0;
  double bytes = 0;  ///< from or to its memory
};

struct GpuDescription {
  int id = 0;  ///< in the driver's numbering
  std::string name;
  std::size_t memory = 0;  ///< bytes in all
  bool used = false;
  std::string uuid{};  ///< the same in every process, whichever devices that is shown
  GpuRates rates{};
};

/// What was found on the machine, and what a runtime would use of it.
struct Resources {
  int cpus = 0;                     ///< hardware threads in the affinity mask
  int cores = 0;                    ///< physical cores that they belong to
  int numa_nodes = 0;               ///< NUMA nodes that they belong to
  std::optional<double> cpu_quota;  ///< the cgroup's limit, in CPUs
  int workers = 0;
  bool bind_workers = false;
  Scheduler scheduler = Scheduler::ws;
  std::size_t memory_limit = 0;  ///< bytes
  bool built_with_cuda = false;
  std::vector<GpuDescription> gpus;
  std::string gpu_problem;  ///< what is wrong with the driver, if anything
};

/// Starts no thread and no GPU context. It asks the driver for its devices, unless `gpus` is 0 or there is no driver.
Resources describe(const Config& config = {});

/// A few lines for people, each ending in a newline.
std::string to_string(const Resources& resources);

}  // namespace sluice::runtime
