// A sequence of tasks that is recorded once and submitted many times.
#pragma once

#include <cstddef>
#include <memory>

#include <sluice/runtime/task.hpp>

namespace sluice::runtime {

namespace detail {
class Recording;
}

/// TaskGroup::submit(graph) has the effect of submitting the recorded tasks in order. The graph keeps their handles.
///
/// Consecutive tasks placed on the same GPU run as one. When their data lies where it lay the last time, their bodies
/// are captured as a CUDA graph, which later replays launch without calling them. So such a body must enqueue the same
/// work every time, and must neither submit tasks nor allocate buffers.
class TaskGraph {
 public:
  TaskGraph();
  TaskGraph(TaskGraph&&) noexcept;
  TaskGraph& operator=(TaskGraph&&) noexcept;
  ~TaskGraph();

  /// Records a task without running it. Throws UsageError once the graph has been submitted.
  void add(Task task);
  std::size_t size() const noexcept;
  bool empty() const noexcept { return size() == 0; }

 private:
  friend class TaskGroup;
  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace sluice::runtime
