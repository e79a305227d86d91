#include "tasks/group.hpp"

#include "core/engine.hpp"

namespace sluice::runtime::detail {

Group::Group(Engine& engine)
    : engine_(engine),
      throttle_above_(engine.settings().max_submitted_tasks),
      interruption_(this_role.interruption != nullptr ? this_role.interruption->shared_from_this() : nullptr) {}

void Group::heed_interruption() noexcept {
  if (!interruption_) return;
  if (std::exception_ptr reason = interruption_->poll()) fail(std::move(reason));
}

void Group::note_borrowed_outputs(const Job& job) {
  for (const Use& use : job.uses()) {
    if (!writes(use.mode) || !use.datum->home) continue;
    const bool stays_on_host = *use.datum->home == Node::host() && job.task.place == Place::cpu();
    if (stays_on_host || job.kind != Job::Kind::task) continue;
    const std::lock_guard lock(mutex_);
    Handle& noted = borrowed_outputs_[use.datum];
    retain(use.datum);
    noted = Handle(use.datum);
  }
}

Job* Group::add(Task&& task, Job::Kind kind, std::shared_ptr<Segment> segment) {
  JobPool::Pointer job = engine_.jobs().make(std::move(task), kind);
  job->segment = std::move(segment);
  engine_.admit(*job);
  note_borrowed_outputs(*job);
  job->group = this;
  ++pending_;
  engine_.submit(job.get());
  return job.release();
}

void Group::submit(Task&& task, Job::Kind kind, std::shared_ptr<Segment> segment) {
  add(std::move(task), kind, std::move(segment));
  if (pending_.load(std::memory_order_relaxed) > throttle_above_ && engine_.may_throttle()) {
    work_until_at_most(throttle_above_ / 2, nullptr);
  }
}

void Group::job_ended() noexcept {
  Workers& workers = engine_.workers();
  const std::int64_t resume_at = throttle_above_ / 2;
  const std::int64_t left = --pending_;
  if (left == 0 || left == resume_at) workers.wake_waiters(this);
}

void Group::fail(std::exception_ptr failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  stopped_ = true;
}

void Group::work_until_at_most(std::int64_t pending, const std::function<void()>* poll) {
  const auto reached = [this, pending] { return pending_ <= pending; };
  while (!reached()) {
    engine_.workers().work_until(reached, this, poll != nullptr ? Clock::now() + poll_interval : Parking::never);
    if (poll == nullptr || reached() || stopped()) continue;
    try {
      (*poll)();
    } catch (...) {
      fail(std::current_exception());
    }
  }
}

void Group::write_back_borrowed_outputs() noexcept {
  std::unique_lock lock(mutex_);
  const auto outputs = std::exchange(borrowed_outputs_, {});
  lock.unlock();
  for (const auto& [datum, handle] : outputs) {
    const Node home = *datum->home;
    if (engine_.directory().is_current(*datum, home)) continue;
    try {
      const Place place = home == Node::host() ? Place::cpu() : Place::gpu(home.index);
      add(Task{.name = "write back", .data = {read(handle)}, .place = place}, Job::Kind::write_back);
    } catch (...) {
      fail(std::current_exception());
    }
  }
}

void Group::drain(const std::function<void()>* poll) {
  work_until_at_most(0, poll);
  write_back_borrowed_outputs();
  work_until_at_most(0, poll);
}

void Group::abandon() noexcept {
  cancel();
  drain(nullptr);
}

void Group::wait(const std::function<void()>* poll) {
  Workers::check_may_wait();
  drain(poll);
  const std::lock_guard lock(mutex_);
  if (!stopped_.exchange(false)) return;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  throw Cancelled("the tasks were cancelled");
}

}  // namespace sluice::runtime::detail
