// The jobs that are ready to run on the CPU.
#pragma once

#include <vector>

#include "core/sync.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

/// With a queue for each worker this is priority work stealing: a worker takes the highest priority in any queue, from
/// its own if that has it. With one queue it is the eager scheduler.
class ReadyQueues {
 public:
  explicit ReadyQueues(int count) : queues_(count) {}

  void push(Job* job, int worker);
  /// Null if there is none.
  Job* pop(int worker);
  bool empty() const;

 private:
  static constexpr std::int64_t nothing = INT64_MIN;

  struct Queue {
    /// The priority of the top job. It has a cache line of its own, since every idle worker reads it.
    alignas(cache_line) std::atomic<std::int64_t> best{nothing};
    alignas(cache_line) SpinningMutex mutex;
    JobHeap jobs;

    void publish();
  };

  std::vector<Queue> queues_;
};

}  // namespace sluice::runtime::detail
