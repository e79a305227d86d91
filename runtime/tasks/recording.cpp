#include "tasks/recording.hpp"

#include <algorithm>

#include "core/engine.hpp"
#include "gpu/segment.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime {

TaskGraph::TaskGraph() = default;
TaskGraph::TaskGraph(TaskGraph&&) noexcept = default;
TaskGraph& TaskGraph::operator=(TaskGraph&&) noexcept = default;
TaskGraph::~TaskGraph() = default;

void TaskGraph::add(Task task) {
  if (!recording_) recording_ = std::make_shared<detail::Recording>();
  recording_->add(std::move(task));
}

std::size_t TaskGraph::size() const noexcept { return recording_ ? recording_->size() : 0; }

namespace detail {

void Recording::add(Task task) {
  if (runtime_) throw UsageError("a task graph cannot grow once it has been submitted");
  tasks_.push_back(std::move(task));
}

void Recording::seal(Engine& engine) {
  const std::lock_guard lock(mutex_);
  if (runtime_ == engine.shared_memory()) return;
  if (runtime_) throw UsageError("a task graph belongs to the runtime that it was first submitted to");
  std::vector<Run> runs;
  for (auto begin = tasks_.begin(); begin != tasks_.end();) {
    const Place place = begin->place;
    const auto end = std::find_if(begin, tasks_.end(), [&](const Task& task) { return task.place != place; });
    Run& run = runs.emplace_back(Run{{begin, end}, nullptr});
    begin = end;
    if (place.kind != Place::Kind::gpu) continue;
    engine.fleet().require(place.index);
    run.segment = std::make_shared<Segment>(engine, run.tasks);
    // A segment needs all of its data on the GPU at once. Single tasks can page.
    if (run.segment->bytes() > engine.memory().device(place.index).limit() / 2) run.segment = nullptr;
  }
  runs_ = std::move(runs);
  runtime_ = engine.shared_memory();
}

void Recording::submit_to(Group& group) {
  seal(group.engine());
  for (const Run& run : runs_) {
    if (!run.segment) {
      for (const Task& task : run.tasks) group.submit(Task(task));
      continue;
    }
    group.submit(Task(run.segment->task()), Job::Kind::task, run.segment);
    if (run.segment->workspaces().empty()) continue;
    group.submit(Task{.data = run.segment->workspaces()}, Job::Kind::deinitialize);
  }
}

}  // namespace detail
}  // namespace sluice::runtime
