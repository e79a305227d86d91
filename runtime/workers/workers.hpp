// The threads that run CPU tasks and loop pieces.
#pragma once

#include <functional>
#include <thread>

#include "core/machine.hpp"
#include "core/settings.hpp"
#include "workers/loops.hpp"
#include "workers/ready_queues.hpp"
#include "workers/role.hpp"

namespace sluice::runtime::detail {

/// Worker 0 is whichever application thread is waiting; the others are threads of our own, started when first needed.
class Workers {
 public:
  Workers(Engine& engine, const Settings& settings, Trace& trace);
  ~Workers() { stop(); }

  int count() const { return count_; }
  int index() const { return this_role.team == this ? this_role.worker : 0; }
  std::int64_t tasks_run() const;

  /// Queues a ready job. With `caller_is_next` the calling worker is about to look for work, so nobody is woken.
  void push(Job* job, bool caller_is_next);
  void run_loop(LoopBody body, void* closure, std::int64_t count);

  /// Works until reached() or the deadline. Whoever makes reached() true calls wake_waiters(awaited).
  /// It tries once even if the deadline has passed, or a slow thread with short deadlines would never get to work.
  void work_until(const std::function<bool()>& reached, const void* awaited, Clock::time_point deadline);
  void wake_waiters(const void* awaited) { parking_.wake_waiters(awaited); }
  void expect_work(int change) { parking_.expect_work(change); }
  /// Throws UsageError on a thread that serves a GPU.
  static void check_may_wait();

  void stop() noexcept;

 private:
  struct alignas(cache_line) Seat {
    std::thread thread;
    std::atomic<std::int64_t> tasks_run{0};
  };

  void start();
  bool binds_at_once() const;
  void spawn(int worker) noexcept;
  void serve(int worker);
  bool has_work() const { return loops_.any_open() || !queues_.empty(); }
  bool do_some_work(int worker);
  void work_seated(const std::function<bool()>& reached, const void* awaited, Clock::time_point deadline);

  Engine& engine_;
  const Settings& settings_;
  const int count_;
  Topology topology_;
  std::ptrdiff_t first_cpu_ = 0;  ///< where, among the CPUs, the thread was that started the workers
  std::vector<Seat> seats_;
  ReadyQueues queues_;
  std::atomic<bool> started_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> first_seat_taken_{false};
  std::atomic<double> seconds_before_start_{0};  ///< predicted for the jobs queued while there were no threads
  Parking parking_;
  Loops loops_;
};

}  // namespace sluice::runtime::detail
