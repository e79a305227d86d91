// Carries out the transfers that the directory asks of one GPU.
#pragma once

#include "gpu/copier.hpp"

namespace sluice::runtime::detail {

/// Host memory that transfers pass through. It is pinned if the cap and the driver allow, and works either way.
class Staging {
 public:
  Staging(PinnedPool& pool, std::size_t bytes);
  ~Staging() { pool_.unpin(range().data()); }
  std::span<std::byte> range() const { return mapping_.range(); }
  bool is_pinned() const { return is_pinned_; }

 private:
  PinnedPool& pool_;
  Mapping mapping_;
  bool is_pinned_;
};

/// Pinned memory is copied directly, and small pageable blocks are staged by the GPU's own thread, on streams that
/// large transfers do not hold up. Large pageable blocks go to a Copier. No transfer waits on a stream for its value,
/// where it would hold up those behind it: it waits here, or runs on the very stream that produces the value.
class Mover {
 public:
  /// Its lanes are numbered from `first_lane`.
  Mover(Engine& engine, Device& device, Events& events, int gpu, int first_lane, std::size_t chunk_bytes);

  /// Starts what can be started. True if there was any.
  bool start();
  bool has_waiting() const { return !waiting_.empty(); }
  std::span<Lane> lanes() { return lanes_; }
  /// Ends the transfer of a flight that has landed.
  void end(const Flight& flight, const Timing& timing, bool succeeded) noexcept;
  /// Fails the transfers that have not started. True if there were any.
  bool refuse() noexcept;
  void stop() noexcept;

 private:
  bool is_small(const Transfer& transfer) const { return transfer.data.bytes() <= largest_small_; }
  Lane* lane_for(const Transfer& transfer);
  bool try_start(std::list<Transfer>::iterator transfer);

  Engine& engine_;
  Device& device_;
  const int gpu_;
  const std::size_t largest_small_;
  Staging staging_;
  SlabPool small_pieces_;
  // Where a constructor throws, GCC 11 would not destroy the earlier elements of a std::array.
  Lane lanes_[4];  ///< large up and down, small up and down
  Copier copiers_[2];
  std::list<Transfer> waiting_;
};

}  // namespace sluice::runtime::detail
