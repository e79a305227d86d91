// Host memory for containers, which cannot name a runtime at each allocation. It belongs to the runtime of the task,
// loop or Scope that the calling thread is in, and counts against that runtime's memory limit.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace sluice::runtime {

class Runtime;

namespace detail {
class Memory;
}

/// Throws OutOfMemory beyond the limit, and std::bad_alloc if the system refuses. Arrays under 4 KiB, and those of a
/// thread that works for no runtime, are plain heap memory and are not counted.
void* allocate_array(std::size_t bytes);
/// On any thread and at any time, also after the runtime has gone.
void release_array(void* array, std::size_t bytes) noexcept;

/// While one of these exists, the pages of the runtime's dead arrays serve its next ones. That saves a computation with
/// many short-lived arrays most of its page faults. When the last one ends, the free pages go back to the system.
class ArrayRecycling {
 public:
  explicit ArrayRecycling(Runtime& runtime);
  ArrayRecycling(const ArrayRecycling&) = delete;
  ArrayRecycling& operator=(const ArrayRecycling&) = delete;
  ~ArrayRecycling();

  /// Takes the page faults of the first arrays, up to this many bytes or until `stop` is set. For a thread that would
  /// be idle.
  void touch_ahead(std::size_t bytes, const std::atomic<bool>& stop = false) const;

 private:
  std::shared_ptr<detail::Memory> memory_;
};

}  // namespace sluice::runtime
