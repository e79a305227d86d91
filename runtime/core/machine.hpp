// What this process may use of the machine.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct hwloc_topology;

namespace sluice::runtime::detail {

/// The hardware threads in the calling thread's affinity mask, by the system's numbers.
std::vector<int> allowed_cpus();
/// Confines a thread to these hardware threads.
void set_allowed_cpus(std::span<const int> cpus, pthread_t thread = pthread_self());

/// The tightest limits of a control group and its ancestors.
struct CgroupLimits {
  std::optional<double> cpus;
  std::optional<std::size_t> memory;
};
/// `membership` has the form of /proc/self/cgroup, and `root` is where the hierarchy is mounted. Knows v1 and v2.
CgroupLimits read_cgroup_limits(const std::string& membership, const std::string& root);
/// This process's limits, read once.
const CgroupLimits& cgroup_limits();

/// Bytes of physical memory, or the control group's limit if that is less.
std::size_t usable_memory();

/// The cores and NUMA nodes behind a set of hardware threads. hwloc is loaded on first use, which takes milliseconds.
class Topology {
 public:
  explicit Topology(std::vector<int> cpus) : cpus_(std::move(cpus)) {}
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  ~Topology();

  int cores();
  int numa_nodes();
  /// Binds the calling thread to a core. Consecutive workers get different cores until every core has one.
  void bind(int worker);

 private:
  /// Null if hwloc failed.
  hwloc_topology* loaded();

  std::vector<int> cpus_;
  std::once_flag once_;
  hwloc_topology* topology_ = nullptr;
};

}  // namespace sluice::runtime::detail
