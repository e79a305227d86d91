// Keeps the copies of each datum coherent across the host and the GPUs.
#pragma once

#include <deque>
#include <exception>
#include <sluice/runtime/device.hpp>
#include <unordered_map>

#include "core/sync.hpp"
#include "data/residents.hpp"

namespace sluice::runtime::detail {

/// A copy between the host and a GPU. Values go from one GPU to another through the host.
struct Transfer {
  Handle data;  ///< must not be dropped under the directory's lock
  int gpu = 0;
  Direction direction = Direction::to_device;
  void* host = nullptr;
  void* device = nullptr;
  Fence after;  ///< the task that produces the value

  Span span(bool small, Clock::time_point begin, Clock::time_point end) const {
    using Kind = Track::Kind;
    const bool up = direction == Direction::to_device;
    const Kind kind =
        up ? (small ? Kind::small_to_device : Kind::to_device) : (small ? Kind::small_to_host : Kind::to_host);
    return {.name = up ? "upload" : "download",
            .track = {gpu, kind},
            .begin = begin,
            .end = end,
            .bytes = static_cast<double>(data.bytes())};
  }
};

/// It decides and keeps the books; each GPU's own threads do the copying. Dependencies has ordered the jobs already,
/// so what remains to be ordered here is the work that is still in flight on a GPU, and the transfers.
class Directory {
 public:
  explicit Directory(Engine& engine);

  /// The GPUs come before any use of them. clear() drops every device copy, once nothing runs any more.
  void add_gpu();
  void clear() noexcept;
  void add_borrowed(Datum& datum, int gpu, const Block& block);
  void remove(Datum& datum) noexcept;

  bool has_value(const Datum& datum);
  /// False if a value exists that `node` does not hold yet.
  bool is_current(const Datum& datum, Node node);
  std::size_t bytes_missing(const Job& job, Node node);
  /// Grows whenever something happened that a GPU's job may have been waiting for.
  std::uint64_t changes() const { return changes_ + memory_.device_releases(); }

  /// True if the job's data is ready on the host, and its request carried out if it is one such as invalidate.
  /// Otherwise the directory keeps the job, and hands it to Engine::resume later.
  bool prepare_on_host(Job& job);

  // The way of a job on a GPU (directory_gpu.cpp).
  /// Gives it all of its storage, or none and returns false. Throws OutOfMemory if waiting cannot help.
  bool reserve(Job& job, int gpu);
  /// Asks for the values that it lacks. True once it must be launched, on a stream that waits for `fences`.
  bool fetch(Job& job, int gpu, std::vector<Fence>& fences);
  /// Undoes reserve(). False, having done nothing, while its data is being copied.
  bool unreserve(Job& job, int gpu);
  void launched(Job& job, int gpu, Fence fence);
  void completed(Job& job, int gpu) noexcept;

  // A message is an acquisition. If its place is a GPU, it may be lent the copy there (directory_loans.cpp).
  /// For one that writes, once it is granted. Without a loan it goes to the host.
  void lend_storage(Job& message);
  void end_loan(Job& message) noexcept;

  /// A block outside any job; empty if the caller should wait and ask again. Throws OutOfMemory if that cannot help.
  Block allocate(int gpu, std::size_t bytes, bool in_cuda_body);

  /// Moves the transfers that were asked of a GPU to the end of `into`.
  void take_transfers(int gpu, std::list<Transfer>& into);
  bool has_transfers(int gpu) const { return gpus_[gpu].has_requests; }
  /// Notes that an upload ends at `fence`, so that streams can wait for it instead of the host.
  void upload_enqueued(const Transfer& transfer, Fence fence);
  void transfer_ended(const Transfer& transfer, bool succeeded) noexcept;
  /// From now on, a value that only this GPU holds throws `failure`.
  void gpu_failed(int gpu, std::exception_ptr failure);

 private:
  struct GpuState {
    GpuState(Memory& memory, int gpu, Residents::WriteBack write_back)
        : residents(memory, gpu, std::move(write_back)) {}
    Residents residents;
    std::list<Transfer> requests;
    std::atomic<bool> has_requests{false};
    int reserved = 0;   ///< jobs that hold storage and are not launched yet
    int in_flight = 0;  ///< launched jobs and transfers
    std::size_t lent_bytes = 0;
    std::exception_ptr failure;
  };

  Copies& copies_of(Datum& datum);
  Replica& replica_of(const Use& use, int gpu) { return copies_of(*use.datum).on_gpu[gpu]; }
  bool holds_value(const Datum& datum, Node node) const;
  bool exists(const Datum& datum) const;
  bool request(Datum& datum, int gpu, Direction direction);
  bool bring_to_host(Datum& datum);
  void drop_device_values(Datum& datum, int spared_gpu = -1);
  void reconsider(Datum& datum, JobList& resumed) noexcept;

  Datum* host_obstacle(Job& job);
  void carry_out_on_host(Job& job);
  void mark_unwanted(Datum& datum);

  /// For a message that reads. True if it has a loan.
  bool lend_value(Job& message);
  bool may_lend(const Job& message) const;
  void lend(Job& message, Replica& replica);

  void release_holds(Job& job, int gpu) noexcept;
  bool house(Job& job, int gpu);
  bool is_ready(const Use& use, int gpu, std::vector<Fence>& fences);

  Engine& engine_;
  Memory& memory_;
  SpinningMutex mutex_;
  std::deque<GpuState> gpus_;
  std::unordered_map<Datum*, Copies> copies_;
  std::atomic<std::uint64_t> changes_{0};
};

}  // namespace sluice::runtime::detail
