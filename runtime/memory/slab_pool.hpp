// A best-fit allocator over large slabs, whose free neighbours coalesce.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <vector>

namespace sluice::runtime::detail {

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Keeps its books apart from the slabs, which it never touches, so they may be device memory. Not thread safe.
class SlabPool {
 public:
  static constexpr std::size_t alignment = 256;
  using Range = std::span<std::byte>;

  void add_slab(Range slab);
  /// Null if no free extent is large enough.
  void* allocate(std::size_t bytes);
  void release(void* address) noexcept;

  /// Forgets the slabs with no block in use, or all of them, and returns them for the caller to free.
  std::vector<Range> remove_empty_slabs() { return remove_slabs(true); }
  std::vector<Range> remove_all_slabs() { return remove_slabs(false); }

  std::size_t slab_count() const { return slabs_.size(); }
  std::size_t slab_bytes() const { return slab_bytes_; }
  std::size_t empty_slab_bytes() const;
  /// The free extents, largest first.
  std::vector<Range> free_extents() const;

 private:
  using BySize = std::set<std::pair<std::size_t, std::byte*>>;
  struct Extent {
    std::size_t bytes = 0;
    std::byte* slab = nullptr;
    /// While the extent is in use, its entry of free_ is kept here, so that release() need not allocate.
    BySize::node_type entry;
    bool is_free() const { return entry.empty(); }
  };
  using Extents = std::map<std::byte*, Extent>;

  bool is_empty(Range slab) const { return free_.contains({slab.size(), slab.data()}); }
  void add_free_extent(Range range, std::byte* slab);
  bool can_merge(Extents::iterator freed, Extents::iterator neighbour) const;
  std::vector<Range> remove_slabs(bool only_empty);

  std::vector<Range> slabs_;
  std::size_t slab_bytes_ = 0;
  Extents extents_;
  BySize free_;
};

}  // namespace sluice::runtime::detail
