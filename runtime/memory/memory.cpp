#include "memory/memory.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sluice/runtime/error.hpp>

#include "core/machine.hpp"

namespace sluice::runtime::detail {
namespace {

constexpr std::size_t host_alignment = 64;

/// The C heap serves small blocks, and all blocks of a small problem, for which one huge page would cost too much.
bool suits_heap([[maybe_unused]] std::size_t bytes, [[maybe_unused]] std::size_t in_use) {
#ifdef SLUICE_ADDRESS_SANITIZER
  return true;  // so that the sanitizer knows where each block ends
#else
  return bytes < (32 << 10) || in_use <= 2 * huge_page;
#endif
}

}  // namespace

std::string readable_size(std::size_t bytes) {
  if (bytes < (1 << 20)) return fmt::format("{} bytes", bytes);
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? fmt::format("{:.1f} MiB", mebibytes) : fmt::format("{:.2f} GiB", mebibytes / 1024);
}

std::size_t checked_bytes(std::size_t count, std::size_t size) {
  constexpr std::size_t largest = std::size_t{1} << 60;
  if (count > largest / size) throw OutOfMemory(fmt::format("no memory holds {} elements of {} bytes", count, size));
  return count * size;
}

Memory::Memory(std::optional<std::size_t> host_limit)
    : host_limit_(host_limit), host_(tally_, host_limit.value_or(SIZE_MAX)) {}

std::size_t Memory::host_limit() const { return host_limit_ ? *host_limit_ : usable_memory(); }

void Memory::add_device(Device& device, std::size_t limit, std::size_t least_slab) {
  devices_.push_back(std::make_unique<DevicePool>(tally_, device, limit, least_slab));
}

void Memory::close_devices() noexcept {
  for (auto pool = devices_.rbegin(); pool != devices_.rend(); ++pool) (*pool)->close();
}

Block Memory::allocate_pageable(std::size_t bytes) {
  if (suits_heap(bytes, static_cast<std::size_t>(tally_.host.now))) {
    return {std::aligned_alloc(host_alignment, round_up(bytes, host_alignment)), bytes, Block::Source::heap};
  }
  return {host_.allocate(bytes), bytes, Block::Source::host_pool};
}

void Memory::charge(std::size_t bytes) {
  if (tally_.host.add_within(bytes, host_limit())) return;
  throw OutOfMemory(fmt::format("out of host memory: {} more would pass the limit of {}, with {} in use",
                                readable_size(bytes), readable_size(host_limit()), readable_size(tally_.host.now)));
}

Block Memory::allocate_host(std::size_t bytes, Pinning pinning) {
  if (bytes == 0) return {};
  charge(bytes);
  const bool must_pin = pinning == Pinning::if_gpu_in_use && pinned_.is_open();
  Block block;
  try {
    if (pinning != Pinning::no) block = {pinned_.allocate(bytes), bytes, Block::Source::pinned_pool};
    if (block.address == nullptr && !must_pin) block = allocate_pageable(bytes);
  } catch (const std::bad_alloc&) {
    block = {};
  }
  if (block.address != nullptr) return block;
  tally_.host.subtract(bytes);
  throw OutOfMemory(
      fmt::format("out of {} memory: cannot allocate {}", must_pin ? "pinned" : "host", readable_size(bytes)));
}

Block Memory::try_allocate_device(int gpu, std::size_t bytes) {
  void* address = device(gpu).allocate(bytes);
  return address != nullptr ? Block{address, bytes, Block::Source::device_pool, gpu} : Block{};
}

void Memory::release(const Block& block) noexcept {
  switch (block.source) {
    case Block::Source::none: return;
    case Block::Source::heap: std::free(block.address); break;
    case Block::Source::host_pool: host_.release(block.address, block.bytes); break;
    case Block::Source::pinned_pool: pinned_.release(block.address); break;
    case Block::Source::device_pool:
      device(block.gpu).release(block.address, block.bytes);
      ++device_releases_;
      return;
  }
  tally_.host.subtract(block.bytes);
}

Memory::Launch Memory::begin_launch() {
  const std::lock_guard lock(launches_mutex_);
  open_launches_.insert(open_launches_.end(), last_launch_ + 1);
  return ++last_launch_;
}

void Memory::end_launch(Launch launch) noexcept {
  const std::lock_guard lock(launches_mutex_);
  open_launches_.erase(launch);
  while (!deferred_.empty() && (open_launches_.empty() || deferred_.front().last < *open_launches_.begin())) {
    release(deferred_.front().block);
    deferred_.pop_front();
    ++device_releases_;  // also for a pinned block: a GPU may be waiting until none is deferred
  }
}

void Memory::release_after_launches(const Block& block) noexcept {
  if (block.source == Block::Source::device_pool || block.source == Block::Source::pinned_pool) {
    const std::lock_guard lock(launches_mutex_);
    if (!open_launches_.empty()) return deferred_.push_back({block, last_launch_});
  }
  release(block);
}

bool Memory::has_deferred_blocks() {
  const std::lock_guard lock(launches_mutex_);
  return !deferred_.empty();
}

}  // namespace sluice::runtime::detail
