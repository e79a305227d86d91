// The memory of jobs, kept for reuse. One thread makes them and others end them, which the C heap serves badly.
#pragma once

#include "core/sync.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

class JobPool {
 public:
  struct Deleter {
    JobPool* pool;
    void operator()(Job* job) const noexcept { pool->destroy(job); }
  };
  using Pointer = std::unique_ptr<Job, Deleter>;

  JobPool() = default;
  JobPool(const JobPool&) = delete;
  JobPool& operator=(const JobPool&) = delete;
  ~JobPool();

  Pointer make(Task&& task, Job::Kind kind);
  void destroy(Job* job) noexcept;

 private:
  struct Slot {
    Slot* next;
  };

  void* take();
  void give_back(void* memory) noexcept;

  /// Those who take and those who give back meet only when `spare_` has run out.
  alignas(cache_line) SpinningMutex mutex_;
  Slot* spare_ = nullptr;
  alignas(cache_line) std::atomic<Slot*> returned_{nullptr};
};

}  // namespace sluice::runtime::detail
