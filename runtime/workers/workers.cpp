#include "workers/workers.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cfenv>

#include "core/engine.hpp"

namespace sluice::runtime::detail {
namespace {

/// Less work than this is done before a new thread could help with it.
constexpr double seconds_worth_threads = 200e-6;
/// Loading the topology takes milliseconds, which a runtime that lives no longer than this would feel.
constexpr std::chrono::milliseconds time_before_binding(100);

}  // namespace

Workers::Workers(Engine& engine, const Settings& settings, Trace& trace)
    : engine_(engine),
      settings_(settings),
      count_(settings.workers),
      topology_(settings.cpus),
      seats_(count_),
      queues_(settings.scheduler == Scheduler::eager ? 1 : count_),
      started_(count_ == 1),
      loops_(parking_, trace, *this) {}

std::int64_t Workers::tasks_run() const {
  std::int64_t total = 0;
  for (const Seat& seat : seats_) total += seat.tasks_run.load(std::memory_order_relaxed);
  return total;
}

void Workers::check_may_wait() {
  if (this_role.serves_gpu) throw UsageError("a CUDA body must not wait for tasks or acquire data");
}

void Workers::start() {
  if (started_.load(std::memory_order_relaxed) || started_.exchange(true)) return;
  first_cpu_ = std::ranges::find(settings_.cpus, sched_getcpu()) - settings_.cpus.begin();
  spawn(1);
}

/// Workers that fill the mask need no topology, and are bound from their start, each beside the others and beside the
/// thread that started them. Left alone, a virtual machine keeps a new thread on its parent's CPU for milliseconds.
bool Workers::binds_at_once() const { return settings_.bind_workers && std::ssize(settings_.cpus) == count_; }

void Workers::spawn(int worker) noexcept {
  if (worker >= count_ || stopping_) return;
  try {
    seats_[worker].thread = std::thread([this, worker] { serve(worker); });
    const std::span<const int> cpus = settings_.cpus;  // Whoever starts the thread may have been bound.
    set_allowed_cpus(binds_at_once() ? cpus.subspan((first_cpu_ + worker) % count_, 1) : cpus,
                     seats_[worker].thread.native_handle());
  } catch (const std::exception&) {
    return;  // the system has no more threads to give; the others do the work
  }
}

void Workers::stop() noexcept {
  stopping_ = true;
  parking_.wake_for_work(count_);
  // A thread is joined before those that it started are looked at.
  for (Seat& seat : seats_) {
    if (seat.thread.joinable()) seat.thread.join();
  }
}

void Workers::serve(int worker) {
  pthread_setname_np(pthread_self(), "sluice worker");
  std::fesetenv(FE_DFL_ENV);  // not that of whichever thread happened to start it
  this_role = {.engine = &engine_, .team = this, .worker = worker};
  spawn(2 * worker);
  spawn(2 * worker + 1);
  const Clock::time_point bind_at = Clock::now() + time_before_binding;
  bool must_bind = settings_.bind_workers && !binds_at_once();
  while (!stopping_) {
    if (must_bind && Clock::now() > bind_at) {
      topology_.bind(worker);
      must_bind = false;
    }
    if (!do_some_work(worker)) parking_.idle([this] { return has_work() || stopping_; }, {.takes_any_work = true});
  }
}

bool Workers::do_some_work(int worker) {
  // Loops come first: they belong to work that has started, and holds memory.
  if (loops_.help(nullptr)) return true;
  Job* job = queues_.pop(worker);
  if (job == nullptr) return false;
  engine_.run_on_cpu(job, worker, seats_[worker].tasks_run);
  return true;
}

void Workers::push(Job* job, bool caller_is_next) {
  if (!caller_is_next && !started_.load(std::memory_order_relaxed)) {
    const Cost& cost = job->task.cost;
    const double predicted =
        cost.flops + cost.bytes > 0 ? engine_.placement().cpu_seconds(cost) : seconds_worth_threads;
    if ((seconds_before_start_ += predicted) >= seconds_worth_threads) start();
  }
  queues_.push(job, index());
  if (!caller_is_next) parking_.wake_for_work(1);
}

void Workers::run_loop(LoopBody body, void* closure, std::int64_t count) {
  start();
  const RoleScope scope;
  this_role.engine = &engine_;
  loops_.run(body, closure, count);
}

void Workers::work_seated(const std::function<bool()>& reached, const void* awaited, Clock::time_point deadline) {
  for (bool in_time = true; in_time && !reached(); in_time = deadline == Parking::never || Clock::now() < deadline) {
    if (do_some_work(this_role.worker)) continue;
    parking_.idle([&] { return has_work() || reached(); }, {.awaited = awaited, .takes_any_work = true}, deadline);
  }
  // This thread may have been counted on for a job that it now leaves behind.
  if (queues_.empty()) return;
  start();
  parking_.wake_for_work(1);
}

void Workers::work_until(const std::function<bool()>& reached, const void* awaited, Clock::time_point deadline) {
  if (this_role.team == this) return work_seated(reached, awaited, deadline);
  constexpr std::chrono::milliseconds seat_retry(1);
  while (first_seat_taken_.exchange(true)) {
    parking_.sleep(reached, {.awaited = awaited}, Clock::now() + seat_retry);
    if (reached() || Clock::now() >= deadline) return;
  }
  const RoleScope scope;
  this_role.engine = &engine_;
  this_role.team = this;
  this_role.worker = 0;
  work_seated(reached, awaited, deadline);
  first_seat_taken_ = false;
}

}  // namespace sluice::runtime::detail
