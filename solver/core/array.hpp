#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "sluice/runtime/arrays.hpp"

namespace sluice {

/// Leaves new elements unset, so that the threads that fill an array are the first to touch its pages, and asks for
/// huge pages, which make that first touch several times cheaper.
template <class T>
struct UnsetAllocator {
  using value_type = T;

  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>& /*other*/) {}

  T* allocate(std::size_t size) { return static_cast<T*>(runtime::allocate_array(size * sizeof(T))); }
  void deallocate(T* data, std::size_t size) { runtime::release_array(data, size * sizeof(T)); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const UnsetAllocator&) const = default;
};

/// A vector for whatever grows with the problem: unlike a std::vector, it counts against the memory limit.
/// `Array<T>(n)` is not zeroed; `Array<T>(n, 0)` is.
template <class T>
using Array = std::vector<T, UnsetAllocator<T>>;

template <class List, class More>
void append(List& list, const More& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace sluice
