#include "memory/device_pool.hpp"

#include <algorithm>

namespace sluice::runtime::detail {

DevicePool::DevicePool(Tally& tally, Device& device, std::size_t limit, std::size_t least_slab)
    : tally_(tally),
      device_(&device),
      limit_(limit / SlabPool::alignment * SlabPool::alignment),
      least_slab_(least_slab) {}

bool DevicePool::add_slab(std::size_t bytes) {
  void* address = device_->allocate(bytes);
  if (address == nullptr) return false;
  pool_.add_slab({static_cast<std::byte*>(address), bytes});
  ++tally_.driver_allocations;
  tally_.device_slabs.add(bytes);
  return true;
}

void DevicePool::free_slabs(const std::vector<SlabPool::Range>& slabs) {
  for (const SlabPool::Range slab : slabs) {
    device_->free(slab.data());
    tally_.device_slabs.subtract(slab.size());
  }
}

bool DevicePool::grow(std::size_t bytes) {
  const std::size_t least = round_up(bytes, SlabPool::alignment);
  if (least <= room()) {
    // Geometric growth keeps the slabs few. It is slow, since other processes cannot have what lies idle here.
    const std::size_t ample = round_up(std::max({least, least_slab_, pool_.slab_bytes() / 8}), SlabPool::alignment);
    if (add_slab(std::min(ample, room())) || (ample > least && add_slab(least))) return true;
  }
  if (least > room() + pool_.empty_slab_bytes()) return false;
  free_slabs(pool_.remove_empty_slabs());
  return add_slab(room()) || add_slab(least);
}

void* DevicePool::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* address = pool_.allocate(bytes);
  if (address != nullptr) {
    ++tally_.cache_hits;
  } else if (grow(bytes)) {
    address = pool_.allocate(bytes);
  } else {
    return nullptr;
  }
  tally_.device.add(bytes);
  return address;
}

void DevicePool::release(void* address, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  if (device_ != nullptr) pool_.release(address);
  tally_.device.subtract(bytes);
}

void DevicePool::consolidate() {
  const std::lock_guard lock(mutex_);
  if (pool_.slab_count() == 1 && room() == 0) return;
  free_slabs(pool_.remove_empty_slabs());
  if (room() > 0) add_slab(room());
}

void DevicePool::close() noexcept {
  const std::lock_guard lock(mutex_);
  if (device_ != nullptr) free_slabs(pool_.remove_all_slabs());
  device_ = nullptr;
}

}  // namespace sluice::runtime::detail
