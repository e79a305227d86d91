// The state behind a TaskGroup.
#pragma once

#include <exception>
#include <map>

#include "core/interruption.hpp"
#include "core/sync.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

class Group {
 public:
  explicit Group(Engine& engine);

  Engine& engine() const { return engine_; }

  /// Hands a job to the engine. If this throws, the job was not submitted. Only an acquisition outlasts the call for
  /// sure.
  Job* add(Task&& task, Job::Kind kind = Job::Kind::task, std::shared_ptr<Segment> segment = nullptr);
  /// As add(), and then holds an application thread back if it is far ahead.
  void submit(Task&& task, Job::Kind kind = Job::Kind::task, std::shared_ptr<Segment> segment = nullptr);
  /// The group may be gone as soon as this has counted the job.
  void job_ended() noexcept;

  /// Keeps the first failure, and makes the remaining jobs be skipped.
  void fail(std::exception_ptr failure) noexcept;
  void cancel() noexcept { stopped_ = true; }
  bool stopped() const { return stopped_.load(std::memory_order_acquire); }

  /// Of the Scope that the group was made in. May be null.
  Interruption* interruption() const { return interruption_.get(); }
  /// Makes the group fail if that scope has been interrupted.
  void heed_interruption() noexcept;

  bool idle() const { return pending_ == 0; }

  /// `poll` may be null.
  void wait(const std::function<void()>* poll);
  /// Cancels, waits, and forgets any failure.
  void abandon() noexcept;

 private:
  void drain(const std::function<void()>* poll);
  void note_borrowed_outputs(const Job& job);
  void write_back_borrowed_outputs() noexcept;
  void work_until_at_most(std::int64_t pending, const std::function<void()>* poll);

  Engine& engine_;
  const std::int64_t throttle_above_;
  const std::shared_ptr<Interruption> interruption_;
  std::atomic<bool> stopped_{false};
  alignas(cache_line) std::atomic<std::int64_t> pending_{0};
  alignas(cache_line) std::mutex mutex_;
  std::exception_ptr failure_;
  std::map<Datum*, Handle> borrowed_outputs_;  ///< those that may have been written away from their home
};

/// Whether a job is left out because its group has failed or was cancelled.
inline bool is_skipped(const Job& job) { return job.group->stopped() && job.kind != Job::Kind::write_back; }

}  // namespace sluice::runtime::detail
