#include "data/datum.hpp"

#include <fmt/core.h>

#include "core/engine.hpp"

namespace sluice::runtime {

std::size_t Handle::bytes() const noexcept { return datum_ != nullptr ? datum_->bytes : 0; }

int Handle::owner() const noexcept { return datum_ != nullptr ? datum_->options.owner : 0; }

namespace detail {

void retain(Datum* datum) noexcept { datum->references.fetch_add(1, std::memory_order_relaxed); }

void release(Datum* datum) noexcept {
  if (datum->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete datum;
}

Datum::Datum(Engine& owner, std::size_t size, DataOptions chosen)
    : engine(owner), memory(owner.shared_memory()), bytes(size), options(chosen) {}

Datum::~Datum() {
  if (copies != nullptr) engine.directory().remove(*this);
  memory->release(host);
  if (keeper) memory->tally().host.subtract(bytes);
}

void Datum::allocate_on_host() {
  if (host.address != nullptr || bytes == 0) return;
  host = memory->allocate_host(bytes, options.pinned ? Memory::Pinning::if_possible : Memory::Pinning::no);
}

void Datum::forget_on_host(bool release_storage) {
  host_has_value = false;
  if (release_storage && host.source != Block::Source::none) memory->release(std::exchange(host, {}));
}

void throw_no_value(const char* task) {
  throw UsageError(
      fmt::format("'{}' reads data that has no value: it was never written, or its value was dropped", task));
}

}  // namespace detail
}  // namespace sluice::runtime
