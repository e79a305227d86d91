#include "memory/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {

Mapping::Mapping(std::size_t bytes, std::size_t small_page_bytes) {
  const std::size_t padded = bytes + huge_page;
  void* start = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  mapped_ = {static_cast<std::byte*>(start), padded};
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  range_ = mapped_.subspan(round_up(address, huge_page) - address, bytes);
  const std::span<std::byte> huge = range_.subspan(std::min(small_page_bytes, bytes));
  madvise(huge.data(), huge.size(), MADV_HUGEPAGE);
}

Mapping::~Mapping() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
}

}  // namespace sluice::runtime::detail
