#include "workers/ready_queues.hpp"

#include <algorithm>

namespace sluice::runtime::detail {

void ReadyQueues::Queue::publish() {
  const std::int64_t priority = jobs.top() != nullptr ? std::max(jobs.top()->task.priority, nothing + 1) : nothing;
  if (best.load(std::memory_order_relaxed) != priority) best = priority;
}

void ReadyQueues::push(Job* job, int worker) {
  Queue& queue = queues_[queues_.size() > 1 ? worker : 0];
  const std::lock_guard lock(queue.mutex);
  queue.jobs.push(job);
  queue.publish();
}

Job* ReadyQueues::pop(int worker) {
  while (true) {
    Queue* chosen = nullptr;
    std::int64_t best = nothing;
    std::size_t index = queues_.size() > 1 ? worker : 0;
    for (std::size_t seen = 0; seen < queues_.size(); ++seen) {
      if (const std::int64_t priority = queues_[index].best; priority > best) {
        best = priority;
        chosen = &queues_[index];
      }
      if (++index == queues_.size()) index = 0;
    }
    if (chosen == nullptr) return nullptr;
    const std::lock_guard lock(chosen->mutex);
    if (chosen->best.load(std::memory_order_relaxed) < best) continue;  // another worker was quicker
    Job* job = chosen->jobs.pop();
    chosen->publish();
    return job;
  }
}

bool ReadyQueues::empty() const {
  return std::all_of(queues_.begin(), queues_.end(), [](const Queue& queue) { return queue.best == nothing; });
}

}  // namespace sluice::runtime::detail
