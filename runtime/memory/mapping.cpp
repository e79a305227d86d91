#include "memory/mapping.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {

Mapping::Mapping(std::size_t bytes) {
  const std::size_t padded = bytes + huge_page;
  void* start = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  mapped_ = {static_cast<std::byte*>(start), padded};
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  range_ = mapped_.subspan(round_up(address, huge_page) - address, bytes);
  madvise(range_.data(), range_.size(), MADV_HUGEPAGE);
}

Mapping::~Mapping() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
}

}  // namespace sluice::runtime::detail
