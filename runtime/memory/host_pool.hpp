// Pageable host memory for large blocks.
#pragma once

#include <list>
#include <vector>

#include "core/sync.hpp"
#include "core/tally.hpp"
#include "memory/mapping.hpp"
#include "memory/slab_pool.hpp"

namespace sluice::runtime::detail {

/// Freed pages are kept, so that reusing them causes no page fault. Only when fragmentation lifts the resident memory
/// well above the most that was ever in use, or above the limit, do free pages go back to the system.
class HostPool {
 public:
  HostPool(Tally& tally, std::size_t limit) : tally_(tally), limit_(limit) {}

  /// Null if the system refuses.
  void* allocate(std::size_t bytes);
  void release(void* address, std::size_t bytes) noexcept;
  /// Gives every free page back.
  void trim();
  /// The bytes of the huge pages that were handed out and not given back since.
  std::size_t resident();

 private:
  struct Slab {
    /// Where a hypervisor takes free memory back, a huge page can cost milliseconds, which a small problem would feel.
    static constexpr std::size_t small_page_bytes = 16 * huge_page;

    explicit Slab(std::size_t bytes) : mapping(bytes, small_page_bytes), is_resident(bytes / huge_page) {}
    Mapping mapping;
    std::vector<bool> is_resident;  ///< for each huge page
  };

  bool grow(std::size_t bytes);
  Slab& slab_of(const std::byte* address);
  void mark_resident(SlabPool::Range block);
  void shrink_to(std::size_t target);

  Tally& tally_;
  const std::size_t limit_;
  SpinningMutex mutex_;
  std::list<Slab> slabs_;
  SlabPool pool_;
  std::size_t used_ = 0;
  std::size_t peak_used_ = 0;
  std::size_t resident_ = 0;
};

}  // namespace sluice::runtime::detail
