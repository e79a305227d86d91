// The parts of a runtime, and the way of a job through them.
#pragma once

#include <sluice/runtime/error.hpp>

#include "core/fork_watch.hpp"
#include "core/settings.hpp"
#include "core/trace.hpp"
#include "data/directory.hpp"
#include "gpu/fleet.hpp"
#include "memory/ledger.hpp"
#include "memory/memory.hpp"
#include "tasks/dependencies.hpp"
#include "tasks/job_pool.hpp"
#include "tasks/placement.hpp"
#include "workers/workers.hpp"

namespace sluice::runtime::detail {

/// A job is admitted and submitted; becomes ready when Dependencies says so; is placed on a unit; has its data brought
/// there by the Directory; runs; releases its successors; and retires. On a GPU it releases them once it is enqueued,
/// and retires when its work has completed.
class Engine {
 public:
  explicit Engine(const Config& config);

  const Settings& settings() const { return settings_; }
  Memory& memory() const { return *memory_; }
  const std::shared_ptr<Memory>& shared_memory() const { return memory_; }
  JobPool& jobs() { return jobs_; }
  Ledger& ledger() { return ledger_; }
  Trace& trace() { return trace_; }
  Directory& directory() { return directory_; }
  Placement& placement() { return placement_; }
  Workers& workers() { return workers_; }
  Fleet& fleet() { return fleet_; }

  /// Throws if the job can never run. Narrows Place::any() to the CPU where the job has no choice.
  void admit(Job& job);
  void submit(Job* job) noexcept;
  /// Sends ready jobs on their way. With `caller_is_next` the calling worker is about to look for work.
  void dispatch(JobList ready, bool caller_is_next) noexcept;
  void run_on_cpu(Job* job, int worker, std::atomic<std::int64_t>& tasks_run) noexcept;
  /// Takes back the jobs that the directory has kept until their data was on the host.
  void resume(JobList jobs) noexcept;

  void release_successors(Job& job) noexcept;
  /// Deletes the job, and counts it as ended.
  void retire(Job* job) noexcept;
  /// Both of the above.
  void finish(Job* job) noexcept;

  /// A submitter must not be held back if the tasks might be waiting for something that it has to do.
  bool may_throttle() const;
  void count_acquisition(int change) { acquisitions_ += change; }

  /// A block for a buffer, or for the paired calls. Device memory is made room for, by waiting if need be.
  Block allocate(std::size_t bytes, Space space, int gpu);

  /// Stops the parts in the reverse order of their start. May be called again.
  std::vector<Leak> stop();

  /// For the child of a fork. Workers start again when they are needed; a GPU that had been started is lost.
  void forget_threads();

 private:
  void require_usable() const;
  bool reaches_host(Job* job);
  void end(Job* job, JobList& ready) noexcept;
  void proceed_on_host(Job* job, JobList& ready, bool& caller_is_next) noexcept;

  const Settings settings_;
  const std::shared_ptr<Memory> memory_;
  JobPool jobs_;
  Ledger ledger_;
  Trace trace_;
  Dependencies dependencies_;
  Directory directory_;
  Placement placement_;
  Workers workers_;
  Fleet fleet_;
  std::atomic<int> acquisitions_{0};
  bool has_lost_gpus_ = false;
  ForkWatch fork_watch_{*this};
};

}  // namespace sluice::runtime::detail
