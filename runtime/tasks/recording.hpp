// The state behind a TaskGraph.
#pragma once

#include <mutex>
#include <sluice/runtime/task_graph.hpp>

#include "tasks/job.hpp"

namespace sluice::runtime::detail {

class Recording {
 public:
  void add(Task task);
  std::size_t size() const { return tasks_.size(); }
  /// Several threads may call this at once.
  void submit_to(Group& group);

 private:
  /// Consecutive tasks, which are submitted one by one unless they have a segment.
  struct Run {
    std::span<const Task> tasks;
    std::shared_ptr<Segment> segment;
  };

  void seal(Engine& engine);

  std::vector<Task> tasks_;
  std::mutex mutex_;
  std::shared_ptr<Memory> runtime_;  ///< stands for the runtime that it was first submitted to
  std::vector<Run> runs_;
};

}  // namespace sluice::runtime::detail
