#include "memory/recycler.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/sync.hpp"
#include "memory/mapping.hpp"
#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {
namespace {

using Address = std::uintptr_t;

constexpr std::size_t least_slab = 64 << 20;
/// A small problem keeps to small pages: where a hypervisor takes free memory back, a huge page can cost milliseconds.
constexpr std::size_t small_page_bytes = 32 << 20;
#ifdef SLUICE_ADDRESS_SANITIZER
constexpr std::size_t least_block = SIZE_MAX;  // The sanitizer cannot see inside a slab.
#else
constexpr std::size_t least_block = 32 << 10;
#endif

struct Range {
  Address begin;
  Address end;

  /// Applies to the whole units that lie inside.
  void advise(int advice, std::size_t unit) const {
    const Address first = round_up(begin, unit);
    const Address last = end / unit * unit;
    if (first < last) madvise(reinterpret_cast<void*>(first), last - first, advice);
  }
  void give_back() const { advise(MADV_DONTNEED, sysconf(_SC_PAGESIZE)); }
};

}  // namespace

/// Hands out the lowest free range that fits, which is the likeliest to have its pages already.
class Recycler::Slab {
 public:
  Slab(std::size_t bytes, bool is_first) : memory_(std::make_unique_for_overwrite<std::byte[]>(bytes + 2 * huge_page)) {
    const Address begin = round_up(reinterpret_cast<Address>(memory_.get()), huge_page);
    whole_ = {begin, round_up(begin + bytes, huge_page)};
    Range{begin + (is_first ? small_page_bytes : 0), whole_.end}.advise(MADV_HUGEPAGE, huge_page);
    free_.push_back(whole_);
  }

  bool holds(Address address) const { return whole_.begin <= address && address < whole_.end; }
  Address begin() const { return whole_.begin; }
  bool is_unused() const { return blocks_ == 0; }

  /// 0 if there is no room.
  Address take(std::size_t bytes) {
    // There is at most one more free range than there are blocks, so `put_back` never has to allocate.
    if (free_.capacity() < blocks_ + 2) free_.reserve(2 * blocks_ + 16);
    const auto fit = std::ranges::find_if(free_, [&](Range range) { return range.end - range.begin >= bytes; });
    if (fit == free_.end()) return 0;
    const Address address = fit->begin;
    fit->begin += bytes;
    if (fit->begin == fit->end) free_.erase(fit);
    ++blocks_;
    return address;
  }

  /// Returns the free range that the block has become part of.
  Range put_back(Range block) {
    --blocks_;
    auto next = std::ranges::lower_bound(free_, block.begin, {}, &Range::begin);
    if (next != free_.end() && next->begin == block.end) {
      block.end = next->end;
      next = free_.erase(next);
    }
    if (next == free_.begin() || std::prev(next)->end != block.begin) return *free_.insert(next, block);
    std::prev(next)->end = block.end;
    return *std::prev(next);
  }

  void give_back_free_pages() const {
    for (const Range range : free_) range.give_back();
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  Range whole_{};
  std::vector<Range> free_;  ///< Ascending, and none touches the next.
  std::size_t blocks_ = 0;
};

void prefer_huge_pages(void* block, std::size_t bytes) {
  const auto address = reinterpret_cast<Address>(block);
  if (bytes > small_page_bytes / 4) Range{address, address + bytes}.advise(MADV_HUGEPAGE, huge_page);
}

Recycler::Recycler() = default;
Recycler::~Recycler() = default;

void Recycler::open() {
  const std::scoped_lock lock(mutex_);
  ++users_;
}

void Recycler::close() {
  const std::scoped_lock lock(mutex_);
  if (--users_ > 0) return;
  drop_unused_slabs();
  for (const Slab& slab : slabs_) slab.give_back_free_pages();
}

void Recycler::trim() {
  const std::scoped_lock lock(mutex_);
  for (const Slab& slab : slabs_) slab.give_back_free_pages();
}

/// Null if the system refuses, as under a limit on the address space. The heap may still have room for an array.
Recycler::Slab* Recycler::add_slab(std::size_t bytes) {
  try {
    return &slabs_.emplace_back(bytes, slabs_.empty());
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void* Recycler::take(std::size_t bytes) {
  if (bytes < least_block) return nullptr;
  bytes = round_up(bytes, cache_line);
  const std::scoped_lock lock(mutex_);
  if (users_ == 0) return nullptr;
  for (Slab& slab : slabs_) {
    if (const Address address = slab.take(bytes)) return reinterpret_cast<void*>(address);
  }
  // What is free is in pieces too small for the arrays that are made now, and would only add to the peak.
  for (const Slab& slab : slabs_) slab.give_back_free_pages();
  Slab* const slab = add_slab(std::max(least_slab, 4 * bytes));
  return slab != nullptr ? reinterpret_cast<void*>(slab->take(bytes)) : nullptr;
}

void Recycler::put_back(void* block, std::size_t bytes) noexcept {
  const auto address = reinterpret_cast<Address>(block);
  const std::scoped_lock lock(mutex_);
  const auto slab = std::ranges::find_if(slabs_, [&](const Slab& s) { return s.holds(address); });
  const Range free = slab->put_back({address, address + round_up(bytes, cache_line)});
  if (users_ > 0) return;
  free.give_back();
  drop_unused_slabs();
}

void Recycler::drop_unused_slabs() {
  std::erase_if(slabs_, [](const Slab& slab) { return slab.is_unused(); });
}

void Recycler::touch_ahead([[maybe_unused]] std::size_t bytes, [[maybe_unused]] const std::atomic<bool>& stop) {
#if defined(MADV_POPULATE_WRITE) && !defined(SLUICE_ADDRESS_SANITIZER)
  std::unique_lock lock(mutex_);
  if (slabs_.empty() && add_slab(least_slab) == nullptr) return;
  const Address begin = slabs_.front().begin();
  lock.unlock();
  // Each call holds up the other threads' mmap. Without a pause the next one would too, for 4 ms in all.
  constexpr std::size_t step = 128 << 10;
  constexpr std::chrono::microseconds pause(20);
  for (Address at = begin; at + step <= begin + std::min(bytes, small_page_bytes) && !stop; at += step) {
    const auto start = Clock::now();
    Range{at, at + step}.advise(MADV_POPULATE_WRITE, step);
    const auto end = Clock::now();
    if (end - start < pause) continue;  // The pages were there already.
    while (Clock::now() < end + pause) std::this_thread::yield();
  }
#endif
}

}  // namespace sluice::runtime::detail
