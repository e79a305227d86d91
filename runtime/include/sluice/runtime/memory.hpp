// Owning buffers from the runtime's pools. The memory space is part of the type.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace sluice::runtime {

class Runtime;

enum class Space : unsigned char {
  host,
  pinned,  ///< host memory that is pinned when a GPU is in use
  device,
};

/// A place that has memory: the host or one GPU.
struct Node {
  int index = -1;  ///< of the GPU; -1 is the host

  static constexpr Node host() { return {}; }
  static constexpr Node gpu(int index = 0) { return {index}; }
  bool operator==(const Node&) const = default;
};

namespace detail {

class Memory;

/// A piece of one of the pools, aligned to 64 bytes on the host and to 256 on a GPU.
struct Block {
  enum class Source : unsigned char { none, heap, host_pool, pinned_pool, device_pool };
  void* address = nullptr;
  std::size_t bytes = 0;
  Source source = Source::none;
  int gpu = -1;
};

/// count * size. Throws OutOfMemory if no memory could be that large.
std::size_t checked_bytes(std::size_t count, std::size_t size);

class OwnedBlock {
 public:
  OwnedBlock() = default;
  OwnedBlock(Runtime& runtime, std::size_t bytes, Space space, int gpu);
  OwnedBlock(OwnedBlock&& other) noexcept
      : memory_(std::move(other.memory_)), block_(std::exchange(other.block_, {})) {}
  OwnedBlock& operator=(OwnedBlock other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(block_, other.block_);
    return *this;
  }
  ~OwnedBlock();
  const Block& block() const noexcept { return block_; }

 private:
  std::shared_ptr<Memory> memory_;
  Block block_;
};

}  // namespace detail

/// An uninitialized array. It may be made and dropped inside tasks, and may outlive its runtime. Dropping one never
/// blocks: device and pinned memory is reused only after the GPU tasks launched until then have completed.
template <class T, Space Where = Space::host>
class Buffer {
  static_assert(std::is_trivially_destructible_v<T>);
  static constexpr bool on_host = Where != Space::device;

 public:
  Buffer() = default;
  /// `gpu` matters only in Space::device.
  Buffer(Runtime& runtime, std::size_t count, int gpu = 0)
      : owned_(runtime, detail::checked_bytes(count, sizeof(T)), Where, gpu) {}

  T* data() const noexcept { return static_cast<T*>(owned_.block().address); }
  std::size_t size() const noexcept { return owned_.block().bytes / sizeof(T); }

  T& operator[](std::size_t i) const noexcept requires on_host { return data()[i]; }
  T* begin() const noexcept requires on_host { return data(); }
  T* end() const noexcept requires on_host { return data() + size(); }
  std::span<T> span() const noexcept requires on_host { return {data(), size()}; }

 private:
  detail::OwnedBlock owned_;
};

}  // namespace sluice::runtime
