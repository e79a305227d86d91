// The memory of one GPU, under a limit.
#pragma once

#include <sluice/runtime/device.hpp>

#include "core/sync.hpp"
#include "core/tally.hpp"
#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {

class DevicePool {
 public:
  DevicePool(Tally& tally, Device& device, std::size_t limit, std::size_t least_slab);

  /// Null if nothing fits, even after the empty slabs were exchanged for a larger one.
  void* allocate(std::size_t bytes);
  /// Never calls the driver.
  void release(void* address, std::size_t bytes) noexcept;
  /// Exchanges the empty slabs for one that takes all the room there is.
  void consolidate();
  /// Frees every slab. Later releases do nothing.
  void close() noexcept;

  std::size_t limit() const { return limit_; }

 private:
  std::size_t room() const { return limit_ - pool_.slab_bytes(); }
  bool add_slab(std::size_t bytes);
  void free_slabs(const std::vector<SlabPool::Range>& slabs);
  bool grow(std::size_t bytes);

  Tally& tally_;
  Device* device_;  ///< null once closed
  const std::size_t limit_;
  const std::size_t least_slab_;
  SpinningMutex mutex_;
  SlabPool pool_;
};

}  // namespace sluice::runtime::detail
