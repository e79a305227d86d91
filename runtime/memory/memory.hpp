// All the pools of a runtime. Handles and buffers share its ownership, so that they may outlive the runtime.
#pragma once

#include <list>
#include <optional>
#include <set>
#include <sluice/runtime/memory.hpp>

#include "memory/device_pool.hpp"
#include "memory/host_pool.hpp"
#include "memory/pinned_pool.hpp"
#include "memory/recycler.hpp"

namespace sluice::runtime::detail {

class Memory {
 public:
  explicit Memory(std::optional<std::size_t> host_limit);

  Tally& tally() { return tally_; }
  PinnedPool& pinned() { return pinned_; }
  Recycler& recycler() { return recycler_; }
  DevicePool& device(int gpu) { return *devices_[gpu]; }
  std::size_t host_limit() const;
  void trim() { host_.trim(), recycler_.trim(); }

  /// The GPUs come before any use of them, and go when nothing runs any more.
  void add_device(Device& device, std::size_t limit, std::size_t least_slab);
  void close_devices() noexcept;
  /// Notes that the runtime has shut down.
  void close() noexcept { closed_ = true; }
  bool is_closed() const { return closed_; }

  /// Counts host memory as in use. Throws OutOfMemory beyond the limit.
  void charge(std::size_t bytes);

  enum class Pinning { no, if_possible, if_gpu_in_use };
  /// Throws OutOfMemory.
  Block allocate_host(std::size_t bytes, Pinning pinning = Pinning::no);
  /// An empty block if nothing fits.
  Block try_allocate_device(int gpu, std::size_t bytes);
  /// For a block that no GPU is using.
  void release(const Block& block) noexcept;

  /// A launch lasts from just before a CUDA body is called until its work has completed.
  using Launch = std::uint64_t;
  Launch begin_launch();
  void end_launch(Launch launch) noexcept;
  /// Releases a block when the launches begun so far have ended, or at once if no GPU can reach it.
  void release_after_launches(const Block& block) noexcept;
  bool has_deferred_blocks();

  /// Grows whenever device memory is released.
  std::uint64_t device_releases() const { return device_releases_; }

 private:
  Block allocate_pageable(std::size_t bytes);

  Tally tally_;
  const std::optional<std::size_t> host_limit_;
  HostPool host_;
  Recycler recycler_;
  PinnedPool pinned_{tally_};
  std::vector<std::unique_ptr<DevicePool>> devices_;
  std::atomic<std::uint64_t> device_releases_{0};
  std::atomic<bool> closed_{false};

  struct Deferred {
    Block block;
    Launch last;
  };
  SpinningMutex launches_mutex_;
  Launch last_launch_ = 0;
  std::set<Launch> open_launches_;
  std::list<Deferred> deferred_;
};

/// Such as "1.5 GiB", for messages.
std::string readable_size(std::size_t bytes);

}  // namespace sluice::runtime::detail
