#include "tasks/job_pool.hpp"

namespace sluice::runtime::detail {

JobPool::~JobPool() {
  for (Slot* slot : {spare_, returned_.load()}) {
    while (slot != nullptr) ::operator delete(std::exchange(slot, slot->next));
  }
}

void* JobPool::take() {
  {
    const std::lock_guard lock(mutex_);
    if (spare_ == nullptr) spare_ = returned_.exchange(nullptr, std::memory_order_acquire);
    if (Slot* slot = spare_) {
      spare_ = slot->next;
      // Another core has probably used the next one last.
      const auto* next = reinterpret_cast<const char*>(spare_ != nullptr ? spare_ : slot);
      for (std::size_t offset = 0; offset < sizeof(Job); offset += cache_line) __builtin_prefetch(next + offset, 1);
      return slot;
    }
  }
  return ::operator new(sizeof(Job));
}

void JobPool::give_back(void* memory) noexcept {
#ifdef SLUICE_ADDRESS_SANITIZER
  ::operator delete(memory);  // so that the sanitizer sees a job that is used after its end
#else
  auto* slot = new (memory) Slot{returned_.load(std::memory_order_relaxed)};
  while (!returned_.compare_exchange_weak(slot->next, slot, std::memory_order_release, std::memory_order_relaxed)) {
  }
#endif
}

JobPool::Pointer JobPool::make(Task&& task, Job::Kind kind) {
  void* memory = take();
  try {
    return {new (memory) Job(std::move(task), kind), {this}};
  } catch (...) {
    give_back(memory);
    throw;
  }
}

void JobPool::destroy(Job* job) noexcept {
  job->~Job();
  give_back(job);
}

}  // namespace sluice::runtime::detail
