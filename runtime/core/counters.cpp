#include <sluice/runtime/counters.hpp>

namespace sluice::runtime {

std::vector<std::pair<const char*, std::int64_t>> named(const Counters& counters) {
  return {{"cpu_tasks", counters.cpu_tasks},
          {"gpu_tasks", counters.gpu_tasks},
          {"graph_launches", counters.graph_launches},
          {"driver_allocations", counters.driver_allocations},
          {"pins", counters.pins},
          {"cache_hits", counters.cache_hits},
          {"evictions", counters.evictions},
          {"bytes_to_device", counters.bytes_to_device},
          {"bytes_to_host", counters.bytes_to_host},
          {"host_bytes", counters.host_bytes},
          {"peak_host_bytes", counters.peak_host_bytes},
          {"device_bytes", counters.device_bytes},
          {"peak_device_bytes", counters.peak_device_bytes},
          {"peak_device_slab_bytes", counters.peak_device_slab_bytes},
          {"peak_pinned_bytes", counters.peak_pinned_bytes}};
}

}  // namespace sluice::runtime
