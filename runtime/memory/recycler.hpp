// Slabs from which large arrays are cut while recycling is on, so that the pages of a dead array serve the next.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace sluice::runtime::detail {

/// Asks for huge pages under a block that is large enough for them to pay.
void prefer_huge_pages(void* block, std::size_t bytes);

/// Holds no memory once recycling is off and the blocks have been put back.
class Recycler {
 public:
  Recycler();
  ~Recycler();

  /// Recycling is on while there have been more calls of `open` than of `close`.
  void open();
  void close();

  /// Null if recycling is off, the block is small, or the system has no slab to give.
  void* take(std::size_t bytes);
  /// For a block from `take`.
  void put_back(void* block, std::size_t bytes) noexcept;
  /// Gives the pages that no block holds back to the system.
  void trim();
  /// Makes the start of the first slab resident. Recycling must be on.
  void touch_ahead(std::size_t bytes, const std::atomic<bool>& stop);

 private:
  class Slab;

  Slab* add_slab(std::size_t bytes);
  void drop_unused_slabs();

  std::mutex mutex_;
  int users_ = 0;
  std::vector<Slab> slabs_;
};

}  // namespace sluice::runtime::detail
