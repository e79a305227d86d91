// What a runtime has done since it was made.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace sluice::runtime {

/// Device figures are sums over the GPUs.
struct Counters {
  std::int64_t cpu_tasks = 0;
  std::int64_t gpu_tasks = 0;
  std::int64_t graph_launches = 0;      ///< replays that went to a GPU as one launch
  std::int64_t driver_allocations = 0;  ///< slabs of device memory taken from the driver
  std::int64_t pins = 0;                ///< calls that pinned host memory
  std::int64_t cache_hits = 0;          ///< blocks served from a slab that a pool already had
  std::int64_t evictions = 0;           ///< device copies dropped to make room
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t host_bytes = 0;  ///< in use now, pinned blocks and arrays included
  std::int64_t peak_host_bytes = 0;
  std::int64_t device_bytes = 0;  ///< in use now
  std::int64_t peak_device_bytes = 0;
  std::int64_t peak_device_slab_bytes = 0;  ///< the most that was held from the driver, used or not
  std::int64_t peak_pinned_bytes = 0;
};

/// Every counter under the name of its member, for reports.
std::vector<std::pair<const char*, std::int64_t>> named(const Counters& counters);

}  // namespace sluice::runtime
