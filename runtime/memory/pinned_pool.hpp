// Pinned host memory, under a cap.
#pragma once

#include <list>
#include <map>
#include <sluice/runtime/device.hpp>

#include "core/sync.hpp"
#include "core/tally.hpp"
#include "memory/mapping.hpp"
#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {

/// Everything that the runtime pins goes through here: the pool's slabs, staging areas and the caller's own ranges.
class PinnedPool {
 public:
  explicit PinnedPool(Tally& tally) : tally_(tally) {}

  /// From now on pin() works. The pool opens to everyone else only once the GPUs have started.
  void attach(DeviceBackend& backend, std::size_t cap);
  void open() { open_ = true; }
  /// Unpins everything. Blocks that are still in use stay valid, as pageable memory.
  void close() noexcept;
  bool is_open() const { return open_; }
  std::size_t cap() const { return cap_; }

  /// Null if the pool is not open, the cap is reached or the driver refuses.
  void* allocate(std::size_t bytes);
  void release(void* address) noexcept;

  /// False for the same reasons.
  bool pin(SlabPool::Range range);
  /// Does nothing if no pinned range starts at the address.
  void unpin(void* address) noexcept;
  bool is_pinned(const void* address, std::size_t bytes);

 private:
  void* try_allocate(std::size_t bytes);
  bool grow(std::size_t bytes);

  Tally& tally_;
  std::atomic<DeviceBackend*> backend_{nullptr};
  std::atomic<bool> open_{false};
  std::size_t cap_ = 0;
  std::mutex growing_;  ///< held while a slab is pinned, which is slow; guards slabs_
  std::list<Mapping> slabs_;
  SpinningMutex mutex_;  ///< guards the rest
  SlabPool pool_;
  std::map<const std::byte*, SlabPool::Range> pinned_;
};

}  // namespace sluice::runtime::detail
