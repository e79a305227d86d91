// The running totals behind Counters.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/sync.hpp"

namespace sluice::runtime::detail {

/// A quantity that goes up and down, and its peak.
struct Level {
  std::atomic<std::int64_t> now{0};
  std::atomic<std::int64_t> peak{0};

  /// Changes nothing, and returns false, if the sum would exceed `limit`.
  bool add_within(std::size_t amount, std::size_t limit) {
    std::int64_t seen = now.load(std::memory_order_relaxed);
    std::int64_t sum = 0;
    do {
      sum = seen + static_cast<std::int64_t>(amount);
      if (static_cast<std::size_t>(sum) > limit) return false;
    } while (!now.compare_exchange_weak(seen, sum, std::memory_order_relaxed));
    raise_to(peak, sum);
    return true;
  }
  void add(std::size_t amount) { add_within(amount, SIZE_MAX); }
  void subtract(std::size_t amount) { now -= static_cast<std::int64_t>(amount); }
};

struct Tally {
  std::atomic<std::int64_t> gpu_tasks{0};
  std::atomic<std::int64_t> graph_launches{0};
  std::atomic<std::int64_t> driver_allocations{0};
  std::atomic<std::int64_t> pins{0};
  std::atomic<std::int64_t> cache_hits{0};
  std::atomic<std::int64_t> evictions{0};
  std::atomic<std::int64_t> bytes_to_device{0};
  std::atomic<std::int64_t> bytes_to_host{0};
  Level host;
  Level device;
  Level device_slabs;
  Level pinned;
};

}  // namespace sluice::runtime::detail
