// What the code that fills large arrays shares.
#pragma once

#include <sys/mman.h>

#include "sluice/io/matrix.hpp"

namespace sluice::io {

/// One thread fills these arrays, and the faults of small pages would take it longer than the others need to parse.
template <class T>
void reserve_huge_pages(std::vector<T>& array, std::size_t size) {
  constexpr std::uintptr_t huge_page = 2 << 20;
  array.reserve(size);
  const auto address = reinterpret_cast<std::uintptr_t>(array.data());
  const std::uintptr_t begin = (address + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t end = (address + size * sizeof(T)) / huge_page * huge_page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

template <class Layout>
Layout with_shape_of(const Values& other) {
  Layout matrix;
  matrix.rows = other.rows;
  matrix.cols = other.cols;
  matrix.complex = other.complex;
  return matrix;
}

}  // namespace sluice::io
