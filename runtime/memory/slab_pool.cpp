#include "memory/slab_pool.hpp"

#include <iterator>

namespace sluice::runtime::detail {

void SlabPool::add_free_extent(Range range, std::byte* slab) {
  BySize entry{{range.size(), range.data()}};
  extents_.emplace(range.data(), Extent{range.size(), slab, {}});
  free_.merge(entry);
}

void SlabPool::add_slab(Range slab) {
  slabs_.reserve(slabs_.size() + 1);
  add_free_extent(slab, slab.data());
  slabs_.push_back(slab);
  slab_bytes_ += slab.size();
}

void* SlabPool::allocate(std::size_t bytes) {
  bytes = round_up(bytes, alignment);
  const auto fit = free_.lower_bound({bytes, nullptr});
  if (fit == free_.end()) return nullptr;
  std::byte* address = fit->second;
  Extent& extent = extents_.find(address)->second;
  if (extent.bytes > bytes) add_free_extent({address + bytes, extent.bytes - bytes}, extent.slab);
  extent.bytes = bytes;
  extent.entry = free_.extract(fit);
  return address;
}

bool SlabPool::can_merge(Extents::iterator freed, Extents::iterator neighbour) const {
  return neighbour != extents_.end() && neighbour->second.is_free() && neighbour->second.slab == freed->second.slab;
}

void SlabPool::release(void* address) noexcept {
  auto freed = extents_.find(static_cast<std::byte*>(address));
  BySize::node_type entry = std::move(freed->second.entry);
  if (const auto next = std::next(freed); can_merge(freed, next)) {
    free_.erase({next->second.bytes, next->first});
    freed->second.bytes += next->second.bytes;
    extents_.erase(next);
  }
  if (freed != extents_.begin() && can_merge(freed, std::prev(freed))) {
    const auto previous = std::prev(freed);
    free_.erase({previous->second.bytes, previous->first});
    previous->second.bytes += freed->second.bytes;
    extents_.erase(freed);
    freed = previous;
  }
  entry.value() = {freed->second.bytes, freed->first};
  free_.insert(std::move(entry));
}

std::vector<SlabPool::Range> SlabPool::remove_slabs(bool only_empty) {
  std::vector<Range> removed;
  removed.reserve(slabs_.size());
  std::erase_if(slabs_, [&](Range slab) {
    if (only_empty && !is_empty(slab)) return false;
    auto extent = extents_.find(slab.data());
    while (extent != extents_.end() && extent->second.slab == slab.data()) {
      free_.erase({extent->second.bytes, extent->first});
      extent = extents_.erase(extent);
    }
    slab_bytes_ -= slab.size();
    removed.push_back(slab);
    return true;
  });
  return removed;
}

std::size_t SlabPool::empty_slab_bytes() const {
  std::size_t bytes = 0;
  for (const Range slab : slabs_) bytes += is_empty(slab) ? slab.size() : 0;
  return bytes;
}

std::vector<SlabPool::Range> SlabPool::free_extents() const {
  std::vector<Range> ranges;
  for (auto entry = free_.rbegin(); entry != free_.rend(); ++entry) ranges.emplace_back(entry->second, entry->first);
  return ranges;
}

}  // namespace sluice::runtime::detail
