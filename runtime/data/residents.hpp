// The replicas on one GPU, and which of them make room when it is full.
#pragma once

#include <functional>

#include "data/copies.hpp"
#include "memory/memory.hpp"

namespace sluice::runtime::detail {

/// Storage without a value goes first, then what is marked wont_use, then the least recently used.
/// Guarded by the directory's lock.
class Residents {
 public:
  /// Starts copying a replica's value to the host. False if nobody can ask for that value any more.
  using WriteBack = std::function<bool(Replica&)>;

  Residents(Memory& memory, int gpu, WriteBack write_back)
      : memory_(memory), gpu_(gpu), write_back_(std::move(write_back)) {}

  /// An empty block if there is no room yet; enough is then on its way out for `wanted` bytes, if that much can go.
  Block allocate(std::size_t bytes, std::size_t wanted);
  /// As allocate(), to give a held replica its storage. False if there is no room yet.
  bool house(Replica& replica, std::size_t wanted);
  /// Evicts whatever is idle. True if nothing is left that could go.
  bool evict_all();

  /// Call after any change to a replica: puts it in its place in the order, or drops it if that was pending.
  void update(Replica& replica) noexcept;
  /// Returns its storage to the pool, with no copy.
  void drop(Replica& replica) noexcept;

  bool has_evicted() const { return has_evicted_; }
  /// Scratch that launched jobs will give back.
  std::size_t scratch_in_flight = 0;

 private:
  using Shelf = std::list<Replica*>;

  bool evict(Replica& replica);
  bool make_room(std::size_t wanted);
  std::size_t bytes_about_to_go() const;

  Memory& memory_;
  const int gpu_;
  const WriteBack write_back_;
  Shelf stale_;
  Shelf unwanted_;
  Shelf cached_;
  Shelf busy_;
  bool has_evicted_ = false;
};

}  // namespace sluice::runtime::detail
