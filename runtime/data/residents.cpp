#include "data/residents.hpp"

#include <algorithm>

namespace sluice::runtime::detail {

void Residents::drop(Replica& replica) noexcept {
  if (replica.shelf == nullptr) return;
  replica.shelf->erase(replica.position);
  memory_.release(replica.block);
  replica = {.datum = replica.datum};
}

void Residents::update(Replica& replica) noexcept {
  if (replica.shelf == nullptr) return;
  if (replica.is_idle() && replica.discarded) return drop(replica);
  if (replica.is_idle() && replica.leaving && (!replica.has_value || replica.datum->host_has_value)) {
    ++memory_.tally().evictions;
    return drop(replica);
  }
  Shelf& shelf = !replica.is_idle() ? busy_ : !replica.has_value ? stale_ : replica.unwanted ? unwanted_ : cached_;
  shelf.splice(shelf.end(), *replica.shelf, replica.position);
  replica.shelf = &shelf;
}

/// True if its storage is free now, false if it will be once the value has reached the host.
bool Residents::evict(Replica& replica) {
  has_evicted_ = true;
  if (replica.has_value && !replica.datum->host_has_value && write_back_(replica)) {
    replica.leaving = true;
    return false;
  }
  ++memory_.tally().evictions;
  drop(replica);
  return true;
}

/// What the work in flight will free by itself, which is cheaper to wait for than to evict.
std::size_t Residents::bytes_about_to_go() const {
  std::size_t bytes = scratch_in_flight;
  for (const Replica* replica : busy_) {
    const bool abandoned = replica->datum->references <= replica->flights;
    const bool kept = replica->holds > 0 || replica->loans > 0;
    if (!kept && (abandoned || replica->leaving || !replica->has_value)) bytes += replica->block.bytes;
  }
  return bytes;
}

/// True if something was freed just now.
bool Residents::make_room(std::size_t wanted) {
  if (!stale_.empty()) {
    ++memory_.tally().evictions;
    drop(*stale_.front());
    return true;
  }
  for (std::size_t going = bytes_about_to_go(); going < wanted;) {
    const Shelf& shelf = unwanted_.empty() ? cached_ : unwanted_;
    if (shelf.empty()) break;
    going += shelf.front()->block.bytes;
    if (evict(*shelf.front())) return true;
  }
  return false;
}

Block Residents::allocate(std::size_t bytes, std::size_t wanted) {
  while (true) {
    const Block block = memory_.try_allocate_device(gpu_, bytes);
    if (block.address != nullptr || !make_room(wanted)) return block;
  }
}

bool Residents::house(Replica& replica, std::size_t wanted) {
  Shelf entry{&replica};
  replica.block = allocate(replica.datum->bytes, wanted);
  if (replica.block.address == nullptr) return false;
  replica.position = entry.begin();
  replica.shelf = &busy_;
  busy_.splice(busy_.end(), entry);
  return true;
}

bool Residents::evict_all() {
  for (Shelf* shelf : {&stale_, &unwanted_, &cached_}) {
    while (!shelf->empty()) evict(*shelf->front());
  }
  // A message may be waiting for a rank that waits for the job, so the job must not wait for the message.
  return std::ranges::all_of(busy_, [](const Replica* replica) { return replica->holds + replica->flights == 0; });
}

}  // namespace sluice::runtime::detail
