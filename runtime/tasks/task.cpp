// The public faces of jobs and groups.
#include <fmt/core.h>

#include <sluice/runtime/runtime.hpp>

#include "core/engine.hpp"
#include "tasks/group.hpp"
#include "tasks/recording.hpp"

namespace sluice::runtime {

using detail::Job;

namespace {

void submit_request(detail::Group& group, Job::Kind kind, Task task) {
  if (task.data.front().handle) group.submit(std::move(task), kind);
}

}  // namespace

void* TaskContext::address(const Handle& handle) const {
  if (!handle) return nullptr;
  const detail::Use* use = job_.find(handle.datum());
  if (use == nullptr) throw UsageError(fmt::format("'{}' asks for data that it does not name", job_.task.name));
  return use->address;
}

void TaskContext::submit(Task task) const {
  if (job_.is_recorded) throw UsageError(fmt::format("'{}' is a recorded GPU task, and cannot submit", job_.task.name));
  job_.group->add(std::move(task));
}

bool TaskContext::cancelled() const {
  if (job_.is_recorded) return false;
  job_.group->heed_interruption();
  return job_.group->stopped();
}

TaskGroup::TaskGroup(Runtime& runtime) : group_(std::make_unique<detail::Group>(runtime.engine())) {}

TaskGroup::~TaskGroup() { group_->abandon(); }

void TaskGroup::submit(Task task) { group_->submit(std::move(task)); }

void TaskGroup::submit(const TaskGraph& graph) {
  if (graph.recording_) graph.recording_->submit_to(*group_);
}

void TaskGroup::prefetch(const Handle& data, Place place, std::int64_t priority) {
  submit_request(*group_, Job::Kind::prefetch,
                 {.name = "prefetch", .data = {read(data)}, .priority = priority, .place = place});
}

void TaskGroup::wont_use(const Handle& data) {
  // It is queued as a write, so that it comes after the readers that were submitted before it.
  submit_request(*group_, Job::Kind::wont_use, {.name = "wont_use", .data = {write(data)}});
}

void TaskGroup::deinitialize(const Handle& data) {
  submit_request(*group_, Job::Kind::deinitialize, {.name = "deinitialize", .data = {write(data)}});
}

void TaskGroup::invalidate(const Handle& data) {
  submit_request(*group_, Job::Kind::invalidate, {.name = "invalidate", .data = {write(data)}});
}

void TaskGroup::wait() { wait({}); }

void TaskGroup::wait(const std::function<void()>& poll) {
  if (group_->interruption() == nullptr) return group_->wait(poll ? &poll : nullptr);
  const std::function<void()> poll_both = [&] {
    group_->heed_interruption();
    if (poll && !group_->stopped()) poll();
  };
  group_->heed_interruption();
  group_->wait(&poll_both);
}

void TaskGroup::cancel() noexcept { group_->cancel(); }

}  // namespace sluice::runtime
