#include "core/machine.hpp"

#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/fork_watch.hpp"

namespace sluice::runtime::detail {
namespace {

/// Room for 8192 hardware threads, which is the most that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

/// The start of a small file; empty if it cannot be read.
std::string read_text(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::array<char, 4096> text;
  const std::size_t length = std::fread(text.data(), 1, text.size(), file);
  std::fclose(file);
  return {text.data(), length};
}

/// The path of the group that governs `controller`; the empty name stands for cgroup v2.
std::optional<std::string> group_path(std::string_view membership, std::string_view controller) {
  while (!membership.empty()) {
    const std::string_view line = membership.substr(0, membership.find('\n'));
    membership.remove_prefix(std::min(line.size() + 1, membership.size()));
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string names = ',' + std::string(line.substr(first + 1, second - first - 1)) + ',';
    if (names.find(',' + std::string(controller) + ',') != std::string::npos)
      return std::string(line.substr(second + 1));
  }
  return std::nullopt;
}

/// The folders of a group and of its ancestors.
std::vector<std::string> lineage(const std::string& mount, std::optional<std::string> path) {
  std::vector<std::string> folders;
  if (!path) return folders;
  while (path->size() > 1 && path->front() == '/') {
    folders.push_back(mount + *path);
    path->erase(path->rfind('/'));
  }
  folders.push_back(mount);
  return folders;
}

/// "max" and -1 mean that there is no limit.
template <class T>
void tighten(std::optional<T>& limit, const std::string& amount, double per = 1) {
  const double value = std::strtod(amount.c_str(), nullptr);
  if (value <= 0 || per <= 0) return;
  const auto share = static_cast<T>(value / per);
  limit = std::min(limit.value_or(share), share);
}

}  // namespace

std::vector<int> allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  std::vector<int> cpus;
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

void set_allowed_cpus(std::span<const int> cpus, pthread_t thread) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  pthread_setaffinity_np(thread, sizeof mask, mask.data());
}

CgroupLimits read_cgroup_limits(const std::string& membership, const std::string& root) {
  CgroupLimits limits;
  for (const std::string& folder : lineage(root, group_path(membership, ""))) {
    const std::string quota = read_text(folder + "/cpu.max");
    const std::size_t space = quota.find(' ');
    if (space != std::string::npos) tighten(limits.cpus, quota, std::strtod(&quota[space], nullptr));
    tighten(limits.memory, read_text(folder + "/memory.max"));
  }
  for (const std::string& folder : lineage(root + "/cpu", group_path(membership, "cpu"))) {
    const double period = std::strtod(read_text(folder + "/cpu.cfs_period_us").c_str(), nullptr);
    tighten(limits.cpus, read_text(folder + "/cpu.cfs_quota_us"), period);
  }
  for (const std::string& folder : lineage(root + "/memory", group_path(membership, "memory"))) {
    tighten(limits.memory, read_text(folder + "/memory.limit_in_bytes"));
  }
  return limits;
}

// Both use call_once, which starts over in the child of a fork. The guard of a local static would stay locked there.
const CgroupLimits& cgroup_limits() {
  static constinit std::once_flag once;
  static constinit CgroupLimits limits;
  std::call_once(once, [] { limits = read_cgroup_limits(read_text("/proc/self/cgroup"), "/sys/fs/cgroup"); });
  return limits;
}

std::size_t usable_memory() {
  static constinit std::once_flag once;
  static constinit std::size_t bytes = 0;
  std::call_once(once, [] {
    const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    bytes = std::min(physical, cgroup_limits().memory.value_or(physical));
  });
  return bytes;
}

Topology::~Topology() {
  if (topology_ == nullptr) return;
  const auto no_fork = hold_off_forks();
  hwloc_topology_destroy(topology_);
}

hwloc_topology* Topology::loaded() {
  std::call_once(once_, [this] {
    const auto no_fork = hold_off_forks();  // hwloc keeps its components under a process-wide lock
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) return;
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    // The x86 component would move this thread to every processor in turn.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    for (const int cpu : cpus_) hwloc_bitmap_set(allowed, cpu);
    if (hwloc_topology_load(topology) == 0 &&
        hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0) {
      topology_ = topology;
    } else {
      hwloc_topology_destroy(topology);
    }
    hwloc_bitmap_free(allowed);
  });
  return topology_;
}

int Topology::cores() {
  const int count = loaded() != nullptr ? hwloc_get_nbobjs_by_type(topology_, HWLOC_OBJ_CORE) : 0;
  return count > 0 ? count : static_cast<int>(cpus_.size());
}

int Topology::numa_nodes() {
  return loaded() != nullptr ? std::max(1, hwloc_get_nbobjs_by_type(topology_, HWLOC_OBJ_NUMANODE)) : 1;
}

void Topology::bind(int worker) {
  if (loaded() == nullptr) return;
  const hwloc_obj* core = hwloc_get_obj_by_type(topology_, HWLOC_OBJ_CORE, worker % cores());
  if (core != nullptr) hwloc_set_cpubind(topology_, core->cpuset, HWLOC_CPUBIND_THREAD);
}

}  // namespace sluice::runtime::detail
