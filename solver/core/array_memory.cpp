#include "core/array_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

#include "core/array.hpp"

namespace sluice {
namespace {

using Address = std::uintptr_t;

constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t least_slab = 64 << 20;
/// A small problem keeps to small pages: where a hypervisor takes free memory back, a huge page can cost milliseconds.
constexpr std::size_t small_page_bytes = 32 << 20;
#ifdef SLUICE_ADDRESS_SANITIZER
constexpr std::size_t least_block = SIZE_MAX;  // The sanitizer cannot see inside a slab.
#else
constexpr std::size_t least_block = 32 << 10;
#endif

Address round_up(Address address, std::size_t unit) { return (address + unit - 1) / unit * unit; }
/// The extra cache line keeps arrays of equal size from competing for the same sets of the cache.
std::size_t block_size(std::size_t bytes) { return round_up(bytes, 64) + 64; }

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

/// Hands out the lowest free range that fits, which is the likeliest to have its pages already.
class Slab {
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

class Recycler {
 public:
  void open() {
    const std::scoped_lock lock(mutex_);
    ++users_;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (--users_ > 0) return;
    drop_unused_slabs();
    for (const Slab& slab : slabs_) slab.give_back_free_pages();
  }

  /// Null unless recycling is on.
  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (users_ == 0) return nullptr;
    for (Slab& slab : slabs_) {
      if (const Address address = slab.take(bytes)) return reinterpret_cast<void*>(address);
    }
    // What is free is in pieces too small for this stage's arrays, and would only add to the peak.
    for (const Slab& slab : slabs_) slab.give_back_free_pages();
    return reinterpret_cast<void*>(slabs_.emplace_back(std::max(least_slab, 4 * bytes), slabs_.empty()).take(bytes));
  }

  /// It lasts while recycling is on.
  Address first_slab() {
    const std::scoped_lock lock(mutex_);
    return (slabs_.empty() ? slabs_.emplace_back(least_slab, true) : slabs_.front()).begin();
  }

  /// False if the block is not from a slab.
  bool put_back(Range block) {
    const std::scoped_lock lock(mutex_);
    const auto slab = std::ranges::find_if(slabs_, [&](const Slab& s) { return s.holds(block.begin); });
    if (slab == slabs_.end()) return false;
    const Range free = slab->put_back(block);
    if (users_ > 0) return true;
    free.give_back();
    drop_unused_slabs();
    return true;
  }

 private:
  void drop_unused_slabs() {
    std::erase_if(slabs_, [](const Slab& slab) { return slab.is_unused(); });
    if (slabs_.empty()) slabs_ = std::vector<Slab>();
  }

  std::mutex mutex_;
  int users_ = 0;
  std::vector<Slab> slabs_;
};

/// One for the process, like the heap that it extends, and never destroyed, so that an array may die at any time. It
/// holds no memory once the arrays are gone.
Recycler& recycler() {
  alignas(Recycler) static std::byte storage[sizeof(Recycler)];
  static auto* const instance = new (storage) Recycler;
  return *instance;
}

}  // namespace

ArrayRecycling::ArrayRecycling() { recycler().open(); }
ArrayRecycling::~ArrayRecycling() { recycler().close(); }

void ArrayRecycling::touch_ahead([[maybe_unused]] std::size_t bytes) const {
#if defined(MADV_POPULATE_WRITE) && !defined(SLUICE_ADDRESS_SANITIZER)
  // Each call holds up the other threads' mmap. Without a pause the next one would too, for 4 ms in all.
  constexpr std::size_t step = 128 << 10;
  constexpr std::chrono::microseconds pause(20);
  const Address begin = recycler().first_slab();
  for (Address at = begin; at + step <= begin + std::min(bytes, small_page_bytes); at += step) {
    Range{at, at + step}.advise(MADV_POPULATE_WRITE, step);
    const auto resume = std::chrono::steady_clock::now() + pause;
    while (std::chrono::steady_clock::now() < resume) std::this_thread::yield();
  }
#endif
}

void* allocate_array(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX / 8) throw std::bad_alloc();
  if (void* block = bytes < least_block ? nullptr : recycler().take(block_size(bytes))) return block;
  void* memory = ::operator new(bytes);
  const auto address = reinterpret_cast<Address>(memory);
  if (bytes > small_page_bytes / 4) Range{address, address + bytes}.advise(MADV_HUGEPAGE, huge_page);
  return memory;
}

void release_array(void* memory, std::size_t bytes) noexcept {
  const auto address = reinterpret_cast<Address>(memory);
  if (bytes < least_block || !recycler().put_back({address, address + block_size(bytes)})) ::operator delete(memory);
}

}  // namespace sluice
