// A Config with its gaps filled from the environment and the hardware.
#pragma once

#include <sluice/runtime/config.hpp>

namespace sluice::runtime::detail {

struct Settings {
  std::vector<int> cpus;  ///< the affinity mask of the thread that made the runtime
  int workers = 1;
  bool workers_chosen = false;  ///< by the user, and not by the machine
  bool bind_workers = false;
  std::optional<int> gpus;
  std::optional<std::vector<int>> gpu_ids;
  int streams = 8;
  int urgent_streams = 0;
  std::optional<std::size_t> memory_limit;
  std::optional<std::size_t> gpu_memory_limit;
  std::optional<std::size_t> pinned_memory_limit;
  int max_submitted_tasks = 10'000;
  Scheduler scheduler = Scheduler::ws;
  std::string trace_file;
  std::shared_ptr<DeviceBackend> backend;  ///< null if there can be no GPU
  bool backend_is_cuda = false;
};

/// Throws UsageError, naming the variable or the member, for a value that is malformed or out of range.
Settings resolve(const Config& config);

/// The devices to use, by the driver's numbers, when it has `available` of them.
std::vector<int> chosen_gpus(const Settings& settings, int available);

}  // namespace sluice::runtime::detail
