#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace sluice {

/// Leaves new elements unset, so that the threads that fill an array are the first to touch its pages, and asks for
/// huge pages, which make that first touch several times cheaper.
template <class T>
struct UnsetAllocator {
  using value_type = T;

  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>& /*other*/) {}

  T* allocate(std::size_t size) {
    constexpr std::uintptr_t huge_page = 2 << 20;
    T* data = std::allocator<T>().allocate(size);
    const auto begin = (reinterpret_cast<std::uintptr_t>(data) + huge_page - 1) / huge_page * huge_page;
    const auto end = reinterpret_cast<std::uintptr_t>(data + size) / huge_page * huge_page;
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
    return data;
  }
  void deallocate(T* data, std::size_t size) { std::allocator<T>().deallocate(data, size); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const UnsetAllocator&) const = default;
};

/// A vector for large arrays of numbers. `Array<T>(n)` is not zeroed; `Array<T>(n, 0)` is.
template <class T>
using Array = std::vector<T, UnsetAllocator<T>>;

}  // namespace sluice
