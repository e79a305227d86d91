#pragma once

#include <atomic>

#include "sluice/runtime/arrays.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The work on a small matrix is mostly serial, and a third of it is page faults. While one of these exists, another
/// thread takes the faults of the first so many bytes of recycled arrays.
class TouchAhead {
 public:
  TouchAhead(runtime::Runtime& rt, std::size_t bytes) : recycling_(rt), beside_(rt) {
    if (rt.workers() == 1 || bytes < 2 << 20) return;
    beside_.submit(
        {.name = "touch pages", .cpu = [this, bytes](runtime::TaskContext&) { recycling_.touch_ahead(bytes, stop_); }});
  }
  TouchAhead(const TouchAhead&) = delete;
  TouchAhead& operator=(const TouchAhead&) = delete;
  ~TouchAhead() { stop_ = true; }

 private:
  runtime::ArrayRecycling recycling_;
  std::atomic<bool> stop_ = false;
  runtime::TaskGroup beside_;  ///< Waits for its task as it ends.
};

}  // namespace sluice
