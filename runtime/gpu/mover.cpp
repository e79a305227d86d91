#include "gpu/mover.hpp"

#include <cstring>

#include "core/engine.hpp"

namespace sluice::runtime::detail {

Staging::Staging(PinnedPool& pool, std::size_t bytes) : pool_(pool), mapping_(bytes), is_pinned_(pool.pin(range())) {
  if (range().empty()) throw OutOfMemory("out of host memory: cannot allocate a GPU's staging area");
}

Mover::Mover(Engine& engine, Device& device, Events& events, int gpu, int first_lane, std::size_t chunk_bytes)
    : engine_(engine),
      device_(device),
      gpu_(gpu),
      largest_small_(chunk_bytes / 16),
      staging_(engine.memory().pinned(), (2 * Copier::slots + 1) * chunk_bytes),
      lanes_{{device, events, gpu, first_lane, false},
             {device, events, gpu, first_lane + 1, false},
             {device, events, gpu, first_lane + 2, true},
             {device, events, gpu, first_lane + 3, true}},
      copiers_{{engine, device, staging_.range().first(Copier::slots * chunk_bytes)},
               {engine, device, staging_.range().last(Copier::slots * chunk_bytes)}} {
  small_pieces_.add_slab(staging_.range().subspan(Copier::slots * chunk_bytes, chunk_bytes));
}

/// Null if the transfer has to wait for its value.
Lane* Mover::lane_for(const Transfer& transfer) {
  const Fence& after = transfer.after;
  if (after.passed()) return &lanes_[2 * is_small(transfer) + (transfer.direction == Direction::to_host)];
  // Straight behind its producer, a small result reaches the host soonest. A copy to pageable memory would block.
  const bool can_ride = is_small(transfer) && staging_.is_pinned() && after.stream->gpu == gpu_;
  return can_ride && Lane::of(after).ends_with_job(after) ? &Lane::of(after) : nullptr;
}

bool Mover::try_start(std::list<Transfer>::iterator transfer) {
  Lane* lane = lane_for(*transfer);
  if (lane == nullptr) return false;
  const std::size_t bytes = transfer->data.bytes();
  const bool up = transfer->direction == Direction::to_device;
  void* staged = nullptr;
  if (!engine_.memory().pinned().is_pinned(transfer->host, bytes)) {
    if (!is_small(*transfer)) {
      copiers_[up ? 0 : 1].take(waiting_, transfer);
      return true;
    }
    staged = small_pieces_.allocate(bytes);
    if (staged == nullptr) return false;
    if (up) std::memcpy(staged, transfer->host, bytes);
  }
  void* host = staged != nullptr ? staged : transfer->host;
  Flight& flight = lane->open(engine_.trace().enabled() || !is_small(*transfer), 0, false);
  flight.staged = staged;
  flight.transfer = std::move(*transfer);
  waiting_.erase(transfer);
  void* device = flight.transfer.device;
  device_.copy(up ? device : host, up ? host : device, bytes, flight.transfer.direction, lane->stream());
  const Fence fence = lane->close();
  if (up) engine_.directory().upload_enqueued(flight.transfer, fence);
  return true;
}

bool Mover::start() {
  if (engine_.directory().has_transfers(gpu_)) engine_.directory().take_transfers(gpu_, waiting_);
  bool started = false;
  for (auto transfer = waiting_.begin(); transfer != waiting_.end();) started |= try_start(transfer++);
  return started;
}

void Mover::end(const Flight& flight, const Timing& timing, bool succeeded) noexcept {
  const Transfer& transfer = flight.transfer;
  const std::size_t bytes = transfer.data.bytes();
  if (flight.staged != nullptr) {
    if (succeeded && transfer.direction == Direction::to_host) std::memcpy(transfer.host, flight.staged, bytes);
    small_pieces_.release(flight.staged);
  }
  if (succeeded && !is_small(transfer)) engine_.placement().observe_transfer(bytes, timing.seconds);
  if (succeeded && engine_.trace().enabled()) {
    engine_.trace().add(transfer.span(is_small(transfer), timing.begin, timing.end()));
  }
  engine_.directory().transfer_ended(transfer, succeeded);
}

bool Mover::refuse() noexcept {
  engine_.directory().take_transfers(gpu_, waiting_);
  const std::list<Transfer> refused = std::exchange(waiting_, {});
  for (const Transfer& transfer : refused) engine_.directory().transfer_ended(transfer, false);
  return !refused.empty();
}

void Mover::stop() noexcept {
  for (Copier& copier : copiers_) copier.stop();
}

}  // namespace sluice::runtime::detail
