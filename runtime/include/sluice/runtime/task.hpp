// Tasks, and the groups in which they are submitted and waited for.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <sluice/runtime/data.hpp>

namespace sluice::runtime {

class Runtime;
class TaskContext;
class TaskGraph;

namespace detail {
class Group;
}

/// The work of a task, from which its time is predicted.
struct Cost {
  double flops = 0;
  double bytes = 0;
  double steps = 0;  ///< Those that wait for each other, such as a panel's pivots. More cores do not shorten them.
};

/// Where a task may run.
struct Place {
  enum class Kind : unsigned char { any, cpu, gpu };
  Kind kind = Kind::any;
  int index = 0;  ///< of the GPU

  /// The scheduler chooses. A task that has a CPU body never starts the GPUs, but uses them once they are up.
  static constexpr Place any() { return {}; }
  static constexpr Place cpu() { return {Kind::cpu, 0}; }
  static constexpr Place gpu(int index = 0) { return {Kind::gpu, index}; }
  bool operator==(const Place&) const = default;
};

using Body = std::function<void(TaskContext&)>;

struct Task {
  const char* name = "task";   ///< a literal, or a string that outlives the runtime
  std::vector<Access> data{};  ///< may name a handle twice; empty handles are ignored
  std::int64_t priority = 0;   ///< higher first
  Cost cost{};
  Place place{};
  bool urgent = false;  ///< on a GPU, use a stream of high priority
  Body cpu{};
  Body cuda{};  ///< only enqueues work on context.stream(), and never waits for it
};

/// What a body sees of the runtime.
class TaskContext {
 public:
  struct Site {
    int worker = -1;
    int gpu = -1;
    int lane = -1;
    void* stream = nullptr;
  };
  TaskContext(detail::Job& job, Site site) : job_(job), site_(site) {}

  /// The data on the executing node; null for an empty handle. Throws UsageError if the task does not name it.
  template <class T>
  T* operator[](const Data<T>& data) const {
    return static_cast<T*>(address(data));
  }
  void* address(const Handle& handle) const;

  /// In a CPU body, a number below Runtime::workers() that no other thread has at the same time. Otherwise -1.
  int worker() const { return site_.worker; }
  /// In a CUDA body, the GPU, which is also the thread's current device. Otherwise -1.
  int gpu() const { return site_.gpu; }
  /// In a CUDA body, the stream's number, below Runtime::lanes(). Work on one lane of a GPU never overlaps.
  int lane() const { return site_.lane; }
  /// In a CUDA body, the cudaStream_t.
  void* stream() const { return site_.stream; }

  /// Adds a task to this task's group. It is ordered after all that was submitted so far, this task included.
  void submit(Task task) const;
  /// Whether the group has failed or was cancelled, so that a long body may as well return.
  bool cancelled() const;

 private:
  detail::Job& job_;
  Site site_;
};

/// Tasks that are waited for, and fail, together. Dependencies hold across groups. Any thread may submit or cancel.
class TaskGroup {
 public:
  explicit TaskGroup(Runtime& runtime);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  /// Cancels what has not started and waits for the rest.
  ~TaskGroup();

  /// An application thread that is far ahead of the workers runs some tasks here. A task that submits never does.
  void submit(Task task);
  /// Submits every task of a recorded graph.
  void submit(const TaskGraph& graph);

  /// These four take effect in dependency order, like tasks.
  /// Brings the value to a GPU or to the host ahead of its use.
  void prefetch(const Handle& data, Place place, std::int64_t priority = 0);
  /// Keeps the value, and puts its device copies first in line for eviction.
  void wont_use(const Handle& data);
  /// Drops the value and keeps the storage.
  void deinitialize(const Handle& data);
  /// Drops the value and returns the storage to its pool.
  void invalidate(const Handle& data);

  /// Works until every task of the group has finished, and borrowed memory that they wrote is up to date. Rethrows
  /// the first exception, after which the remaining tasks were skipped. Either way the group can be used again.
  void wait();
  /// As wait(), calling `poll` on this thread about every 50 ms, between tasks. It may cancel the group, or throw.
  void wait(const std::function<void()>& poll);
  /// Skips the tasks that have not started. wait() then throws Cancelled, unless a task failed first.
  void cancel() noexcept;

 private:
  std::unique_ptr<detail::Group> group_;
};

}  // namespace sluice::runtime
