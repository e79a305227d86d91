// Large transfers to or from pageable memory.
#pragma once

#include <array>
#include <list>
#include <thread>

#include "gpu/lane.hpp"
#include "workers/parking.hpp"

namespace sluice::runtime::detail {

/// A thread that takes transfers of one direction through a few slots of pinned memory: while the device copies one
/// chunk, the host copies the next, with the help of idle workers. The thread starts with the first transfer.
class Copier {
 public:
  static constexpr std::size_t slots = 3;

  Copier(Engine& engine, Device& device, std::span<std::byte> staging);
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier() { stop(); }

  /// Takes a transfer out of `from`. Its value must have been produced. If this throws, it has taken nothing.
  void take(std::list<Transfer>& from, std::list<Transfer>::iterator transfer);
  /// Finishes the transfers that it has taken.
  void stop() noexcept;

 private:
  /// A piece of a transfer.
  struct Chunk {
    std::byte* host;
    std::byte* device;
    std::byte* slot;
    std::size_t bytes;
    Device::Event copied;
  };

  void serve();
  void carry_out(const Transfer& transfer) noexcept;
  std::vector<Chunk> chunks_of(const Transfer& transfer);
  void upload(const std::vector<Chunk>& chunks);
  void download(const std::vector<Chunk>& chunks);
  void await(const Chunk& chunk);
  void copy_on_host(std::byte* to, const std::byte* from, std::size_t bytes);

  Engine& engine_;
  Device& device_;
  const std::span<std::byte> staging_;
  OwnedStream stream_;
  Events events_;
  std::array<Device::Event, slots> copied_{};

  std::mutex mutex_;
  std::list<Transfer> queue_;
  std::atomic<int> queued_{0};
  std::atomic<bool> stopping_{false};
  Parking parking_;
  std::thread thread_;
};

}  // namespace sluice::runtime::detail
