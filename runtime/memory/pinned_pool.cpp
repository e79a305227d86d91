#include "memory/pinned_pool.hpp"

#include <algorithm>

namespace sluice::runtime::detail {

void PinnedPool::attach(DeviceBackend& backend, std::size_t cap) {
  cap_ = cap;
  backend_ = &backend;
}

void PinnedPool::close() noexcept {
  open_ = false;
  while (!pinned_.empty()) unpin(pinned_.begin()->second.data());
  backend_ = nullptr;
}

bool PinnedPool::pin(SlabPool::Range range) {
  DeviceBackend* backend = backend_;
  if (backend == nullptr || range.empty() || !tally_.pinned.add_within(range.size(), cap_)) return false;
  if (!backend->pin(range.data(), range.size())) {
    tally_.pinned.subtract(range.size());
    return false;
  }
  ++tally_.pins;
  const std::lock_guard lock(mutex_);
  pinned_.emplace(range.data(), range);
  return true;
}

void PinnedPool::unpin(void* address) noexcept {
  std::unique_lock lock(mutex_);
  const auto entry = pinned_.extract(static_cast<std::byte*>(address));
  lock.unlock();
  if (entry.empty()) return;
  backend_.load()->unpin(address);
  tally_.pinned.subtract(entry.mapped().size());
}

bool PinnedPool::is_pinned(const void* address, std::size_t bytes) {
  const auto* start = static_cast<const std::byte*>(address);
  const std::lock_guard lock(mutex_);
  const auto after = pinned_.upper_bound(start);
  if (after == pinned_.begin()) return false;
  const SlabPool::Range range = std::prev(after)->second;
  return start + bytes <= range.data() + range.size();
}

void* PinnedPool::try_allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  return pool_.allocate(bytes);
}

bool PinnedPool::grow(std::size_t bytes) {
  // Pinning is paid by the byte, so a slab is barely larger than the request, and cut down if the cap is near.
  const std::size_t room = cap_ - std::min(cap_, static_cast<std::size_t>(tally_.pinned.now));
  const std::size_t size = std::min(round_up(bytes, huge_page), room / SlabPool::alignment * SlabPool::alignment);
  if (size < bytes) return false;
  const SlabPool::Range range = slabs_.emplace_back(size).range();
  if (!pin(range)) {
    slabs_.pop_back();
    return false;
  }
  const std::lock_guard lock(mutex_);
  pool_.add_slab(range);
  return true;
}

void* PinnedPool::allocate(std::size_t bytes) {
  if (!is_open()) return nullptr;
  if (void* address = try_allocate(bytes)) {
    ++tally_.cache_hits;
    return address;
  }
  const std::lock_guard lock(growing_);
  void* address = try_allocate(bytes);
  while (address == nullptr && grow(bytes)) address = try_allocate(bytes);
  return address;
}

void PinnedPool::release(void* address) noexcept {
  const std::lock_guard lock(mutex_);
  pool_.release(address);
}

}  // namespace sluice::runtime::detail
