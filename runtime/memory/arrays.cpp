#include <sluice/runtime/arrays.hpp>
#include <sluice/runtime/scope.hpp>

#include "core/engine.hpp"

namespace sluice::runtime {
namespace {

/// Counting smaller arrays would cost more time than they cost memory.
constexpr std::size_t least_counted_array = 4 << 10;

/// Stands before each larger array, so that it finds its way back. It fills a cache line, which also keeps arrays of
/// equal size from competing for the same sets of the cache.
struct ArrayHeader {
  static constexpr std::size_t bytes = detail::cache_line;

  std::shared_ptr<detail::Memory> owner;  ///< null outside any runtime
  bool is_recycled = false;
};

}  // namespace

void* allocate_array(std::size_t bytes) {
  if (bytes < least_counted_array) return ::operator new(bytes);
  if (bytes > PTRDIFF_MAX / 8) throw std::bad_alloc();
  checkpoint();
  const std::size_t size = ArrayHeader::bytes + bytes;
  const detail::Engine* engine = detail::this_role.engine;
  ArrayHeader header{engine != nullptr ? engine->shared_memory() : nullptr};
  if (header.owner) header.owner->charge(bytes);
  try {
    void* block = header.owner ? header.owner->recycler().take(size) : nullptr;
    header.is_recycled = block != nullptr;
    if (block == nullptr) detail::prefer_huge_pages(block = ::operator new(size), size);
    new (block) ArrayHeader(std::move(header));
    return static_cast<std::byte*>(block) + ArrayHeader::bytes;
  } catch (const std::bad_alloc&) {
    if (header.owner) header.owner->tally().host.subtract(bytes);
    throw;
  }
}

void release_array(void* array, std::size_t bytes) noexcept {
  if (bytes < least_counted_array) return ::operator delete(array);
  auto* const block = std::launder(reinterpret_cast<ArrayHeader*>(static_cast<std::byte*>(array) - ArrayHeader::bytes));
  const ArrayHeader header = std::move(*block);
  std::destroy_at(block);
  header.is_recycled ? header.owner->recycler().put_back(block, ArrayHeader::bytes + bytes) : ::operator delete(block);
  if (header.owner) header.owner->tally().host.subtract(bytes);
}

ArrayRecycling::ArrayRecycling(Runtime& runtime) : memory_(runtime.engine().shared_memory()) {
  memory_->recycler().open();
}

ArrayRecycling::~ArrayRecycling() { memory_->recycler().close(); }

void ArrayRecycling::touch_ahead(std::size_t bytes, const std::atomic<bool>& stop) const {
  memory_->recycler().touch_ahead(std::min(bytes, memory_->host_limit() / 2), stop);
}

}  // namespace sluice::runtime
