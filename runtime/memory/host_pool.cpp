#include "memory/host_pool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

namespace sluice::runtime::detail {
namespace {

/// Blocks coalesce only within a slab, so slabs are large. Where `ulimit -v` or `-d` makes address space scarce, they
/// leave most of it to the heap and to other libraries.
std::size_t preferred_slab() {
  std::size_t bytes = std::size_t{16} << 30;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<std::size_t>(bytes, limit.rlim_cur / 16);
  }
  return round_up(bytes, huge_page);
}

std::size_t tolerated_resident(std::size_t peak_used) { return peak_used + peak_used / 8 + 16 * huge_page; }

}  // namespace

bool HostPool::grow(std::size_t bytes) {
  const std::size_t least = round_up(bytes, huge_page);
  for (std::size_t size = std::max(least, preferred_slab());; size = std::max(least, round_up(size / 8, huge_page))) {
    const SlabPool::Range range = slabs_.emplace_back(size).mapping.range();
    if (!range.empty()) {
      pool_.add_slab(range);
      return true;
    }
    slabs_.pop_back();
    if (size == least) return false;
  }
}

HostPool::Slab& HostPool::slab_of(const std::byte* address) {
  return *std::find_if(slabs_.begin(), slabs_.end(), [&](const Slab& slab) {
    const SlabPool::Range range = slab.mapping.range();
    return range.data() <= address && address < range.data() + range.size();
  });
}

void HostPool::mark_resident(SlabPool::Range block) {
  Slab& slab = slab_of(block.data());
  const auto offset = static_cast<std::size_t>(block.data() - slab.mapping.range().data());
  for (std::size_t page = offset / huge_page; page * huge_page < offset + block.size(); ++page) {
    if (!slab.is_resident[page]) resident_ += huge_page;
    slab.is_resident[page] = true;
  }
}

void HostPool::shrink_to(std::size_t target) {
  // From the top of the largest holes, which best fit reuses last.
  for (const SlabPool::Range hole : pool_.free_extents()) {
    if (resident_ <= target || hole.size() < huge_page) return;
    Slab& slab = slab_of(hole.data());
    std::byte* base = slab.mapping.range().data();
    const auto offset = static_cast<std::size_t>(hole.data() - base);
    const std::size_t first = round_up(offset, huge_page) / huge_page;
    for (std::size_t page = (offset + hole.size()) / huge_page; page > first && resident_ > target;) {
      if (!slab.is_resident[--page]) continue;
      madvise(base + page * huge_page, huge_page, MADV_DONTNEED);
      slab.is_resident[page] = false;
      resident_ -= huge_page;
    }
  }
}

void* HostPool::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* address = pool_.allocate(bytes);
  if (address != nullptr) {
    ++tally_.cache_hits;
  } else if (grow(bytes)) {
    address = pool_.allocate(bytes);
  } else {
    return nullptr;
  }
  used_ += bytes;
  peak_used_ = std::max(peak_used_, used_);
  const std::size_t before = resident_;
  mark_resident({static_cast<std::byte*>(address), bytes});
  const std::size_t outside_pool = std::max<std::int64_t>(tally_.host.now - static_cast<std::int64_t>(used_), 0);
  const std::size_t target = std::min(tolerated_resident(peak_used_), limit_ - std::min(outside_pool, limit_));
  if (resident_ > before && resident_ > target) shrink_to(target);
  return address;
}

void HostPool::release(void* address, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  pool_.release(address);
  used_ -= bytes;
}

void HostPool::trim() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
  peak_used_ = used_;
}

std::size_t HostPool::resident() {
  const std::lock_guard lock(mutex_);
  return resident_;
}

}  // namespace sluice::runtime::detail
