#include "core/engine.hpp"

#include <fmt/core.h>

#include "tasks/group.hpp"

namespace sluice::runtime::detail {

Engine::Engine(const Config& config)
    : settings_(resolve(config)),
      memory_(std::make_shared<Memory>(settings_.memory_limit)),
      trace_(settings_.trace_file, settings_.workers),
      directory_(*this),
      placement_(settings_, directory_),
      workers_(*this, settings_, trace_),
      fleet_(*this) {}

std::vector<Leak> Engine::stop() {
  fleet_.stop();
  workers_.stop();
  memory_->close();
  return ledger_.close(*memory_);
}

void Engine::forget_threads() {
  if (this_role.team == &workers_) return;  // a task has forked, and its child can only go on to exec
  // The old workers cannot be destroyed: that would join threads that do not exist, and take locks that they held.
  std::construct_at(&workers_, *this, settings_, trace_);
  has_lost_gpus_ = fleet_.forget_threads();
}

void Engine::require_usable() const {
  if (memory_->is_closed()) throw UsageError("the runtime has been shut down");
  if (has_lost_gpus_) throw DeviceError("a GPU cannot be used after fork: start a new process, or ask for 0 GPUs");
}

void Engine::admit(Job& job) {
  Task& task = job.task;
  require_usable();
  for (const Use& use : job.uses()) {
    if (use.datum->memory != memory_) throw UsageError(fmt::format("'{}' names data of another runtime", task.name));
  }
  if (task.place.kind == Place::Kind::any && !task.cuda) task.place = Place::cpu();
  if (task.place.kind == Place::Kind::cpu) {
    if (job.kind == Job::Kind::task && !task.cpu) throw UsageError(fmt::format("'{}' has no CPU body", task.name));
  } else if (task.place.kind == Place::Kind::gpu) {
    if (job.kind == Job::Kind::task && !task.cuda && !job.segment) {
      throw UsageError(fmt::format("'{}' has no CUDA body", task.name));
    }
    fleet_.expect(task.place.index);
  } else if (!task.cpu) {
    fleet_.expect(0);
  }
}

void Engine::submit(Job* job) noexcept {
  if (!dependencies_.add(*job)) return;
  JobList ready;
  ready.push(job);
  dispatch(ready, false);
}

/// False if a GPU or the directory has taken the job.
bool Engine::reaches_host(Job* job) {
  if (job->kind == Job::Kind::task || job->is_fetch()) {
    if (job->is_fetch() && !directory_.has_value(*job->uses()[0].datum)) return true;
    const Task& task = job->task;
    if (task.place.kind == Place::Kind::gpu || (task.place.kind == Place::Kind::any && !task.cpu)) {
      if (fleet_.hold(job)) return false;
      fleet_.require(task.place.kind == Place::Kind::gpu ? task.place.index : 0);
    }
    if (const int gpus = fleet_.running(); gpus > 0 && placement_.place(*job, gpus) != Placement::cpu) {
      fleet_.push(job);
      return false;
    }
  }
  return directory_.prepare_on_host(*job);
}

void Engine::proceed_on_host(Job* job, JobList& ready, bool& caller_is_next) noexcept {
  if (job->kind == Job::Kind::acquisition) {
    std::exchange(job->group, nullptr)->job_ended();
  } else if (job->kind == Job::Kind::task && !job->group->stopped()) {
    workers_.push(job, std::exchange(caller_is_next, false));
  } else {
    end(job, ready);
  }
}

void Engine::dispatch(JobList ready, bool caller_is_next) noexcept {
  while (Job* job = ready.pop()) {
    try {
      if (!is_skipped(*job) && !reaches_host(job)) continue;
    } catch (...) {
      job->group->fail(std::current_exception());
    }
    proceed_on_host(job, ready, caller_is_next);
  }
}

void Engine::resume(JobList jobs) noexcept {
  JobList ready;
  bool caller_is_next = false;
  while (Job* job = jobs.pop()) {
    proceed_on_host(job, ready, caller_is_next);
    workers_.expect_work(-1);
  }
  dispatch(ready, false);
}

void Engine::run_on_cpu(Job* job, int worker, std::atomic<std::int64_t>& tasks_run) noexcept {
  job->group->heed_interruption();
  if (!job->group->stopped()) {
    const bool timed = trace_.enabled() || job->unit != Job::unplaced;
    const Clock::time_point begin = timed ? Clock::now() : Clock::time_point();
    try {
      const RoleScope scope;
      this_role.in_task = true;
      this_role.interruption = job->group->interruption();
      if (trace_.enabled()) {
        job->extend_path();
        this_role.path_flops = job->path_flops;
      }
      job->bind_to_host(*memory_);
      TaskContext context(*job, {.worker = worker});
      job->task.cpu(context);
    } catch (...) {
      job->group->fail(std::current_exception());
    }
    job->release_scratch(*memory_);
    tasks_run.store(tasks_run.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (timed) {
      const Clock::time_point now = Clock::now();
      placement_.settle(*job, seconds(now - begin));
      if (trace_.enabled()) trace_.add(job->span({.index = worker}, begin, now));
    }
  }
  // The job goes before its successors start, so that they can have the memory that it was the last to name.
  JobList ready;
  end(job, ready);
  dispatch(ready, true);
}

void Engine::release_successors(Job& job) noexcept {
  JobList ready;
  dependencies_.remove(job, ready);
  dispatch(ready, false);
}

void Engine::retire(Job* job) noexcept {
  Group* group = job->group;
  placement_.settle(*job, 0);
  jobs_.destroy(job);
  if (group != nullptr) group->job_ended();
}

void Engine::end(Job* job, JobList& ready) noexcept {
  dependencies_.remove(*job, ready);
  retire(job);
}

void Engine::finish(Job* job) noexcept {
  JobList ready;
  end(job, ready);
  dispatch(ready, false);
}

bool Engine::may_throttle() const {
  return !this_role.in_task && this_role.loop == nullptr && !this_role.serves_gpu && acquisitions_ == 0;
}

Block Engine::allocate(std::size_t bytes, Space space, int gpu) {
  require_usable();
  if (this_role.in_recorded_task) throw UsageError("a recorded GPU task cannot allocate: give it scratch data instead");
  if (space == Space::device) return fleet_.allocate(gpu, bytes);
  return memory_->allocate_host(bytes, space == Space::pinned ? Memory::Pinning::if_gpu_in_use : Memory::Pinning::no);
}

}  // namespace sluice::runtime::detail
