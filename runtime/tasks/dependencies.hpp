// Infers the order of jobs from how they use their data.
#pragma once

#include "core/sync.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

/// Each datum has a queue of its uses in submission order. The use at the front is granted, and so is a read that has
/// only reads before it. A job is ready when all of its uses are granted. Nothing here allocates.
class Dependencies {
 public:
  /// Numbers the job and queues its uses. True if it is ready at once; otherwise a later remove() hands it over.
  bool add(Job& job) noexcept;
  /// Takes the job's uses out of their queues, and appends the jobs that this makes ready.
  void remove(Job& job, JobList& ready) noexcept;

 private:
  alignas(cache_line) std::atomic<std::uint64_t> last_number_{0};
  alignas(cache_line) SpinningMutex mutex_;
};

}  // namespace sluice::runtime::detail
