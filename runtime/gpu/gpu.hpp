// One GPU, and the thread that drives it.
#pragma once

#include <thread>

#include "gpu/mover.hpp"

namespace sluice::runtime::detail {

/// A job waits in a heap, by priority; is given storage; waits for its values; is enqueued on a lane, behind the events
/// of its predecessors; and lands. The thread polls for all of this: nothing of ours runs in a driver's callback.
class Gpu {
 public:
  Gpu(Engine& engine, Device& device, int index, std::size_t chunk_bytes);
  ~Gpu() { stop(); }

  void start();
  /// Finishes what is in flight.
  void stop() noexcept;

  void push(Job* job);
  void wake() { parking_.wake_waiters(this); }
  /// Waits for room if that can help, and throws OutOfMemory otherwise.
  Block allocate(std::size_t bytes);

 private:
  /// A prefetch whose copy is on its way.
  struct Arrival {
    Job* job;
    std::vector<Fence> fences;
  };

  void serve();
  bool has_news() const;
  bool has_work();
  bool step();
  bool take_inbox();
  bool start_transfers() noexcept;

  bool reserve_next();
  bool retry_reserved();
  bool advance(Job& job) noexcept;
  Lane& lane_for(const Job& job);
  void launch(Job& job);
  void run_body(Job& job, Lane& lane) noexcept;

  bool land();
  bool land(Lane& lane);
  bool land_arrivals();
  void fail(std::exception_ptr failure) noexcept;

  Engine& engine_;
  Directory& directory_;
  Device& device_;
  const int index_;
  Events events_;
  Lanes lanes_;
  Mover mover_;

  JobHeap urgent_;
  JobHeap ordinary_;
  JobList reserved_;  ///< jobs that have their storage, and wait for values
  int reserved_count_ = 0;
  int jobs_in_flight_ = 0;
  std::list<Arrival> arrivals_;
  std::vector<Fence> fences_;  ///< what the job at hand must follow
  std::uint64_t changes_seen_ = 0;
  std::exception_ptr failure_;  ///< once set, every job fails with it

  alignas(cache_line) std::atomic<bool> has_mail_{false};
  SpinningMutex inbox_mutex_;
  JobList inbox_;
  std::atomic<bool> stopping_{false};
  Parking parking_;
  std::thread thread_;
};

}  // namespace sluice::runtime::detail
