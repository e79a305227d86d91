// Where threads with nothing to do wait: they spin briefly, and then sleep until they are woken by name or by need.
#pragma once

#include <condition_variable>
#include <thread>

#include "core/sync.hpp"

namespace sluice::runtime::detail {

/// Whoever makes a sleeper's `ready` true does so with a sequentially consistent store, and then calls wake().
class Parking {
 public:
  static constexpr Clock::time_point never = Clock::time_point::max();

  /// What a sleeper wants to be woken for.
  struct Interest {
    const void* awaited = nullptr;  ///< a group or a loop; only ever compared
    bool takes_any_work = false;
  };

  /// Returns when ready(), when woken, or at the deadline.
  template <class Ready>
  void idle(const Ready& ready, Interest interest, Clock::time_point deadline = never) {
    if (spin(ready, std::min(Clock::now() + spin_time, deadline))) return;
    if (interest.takes_any_work && keep_watch(ready, deadline, interest.awaited != nullptr)) return;
    // Even a sleep whose deadline has just passed lasts for the kernel's timer slack, about 50 us.
    if (deadline == never || Clock::now() < deadline) sleep(ready, interest, deadline);
  }

  template <class Ready>
  void sleep(const Ready& ready, Interest interest, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    ++sleeping_;
    Sleeper self{.interest = interest, .next = sleepers_};
    if (!ready()) {
      sleepers_ = &self;
      if (deadline == never) {
        self.wakeup.wait(lock, [&] { return self.woken; });
      } else if (!self.wakeup.wait_until(lock, deadline, [&] { return self.woken; })) {
        Sleeper** link = &sleepers_;
        while (*link != &self) link = &(*link)->next;
        *link = self.next;
      }
    }
    if (!self.woken) --sleeping_;
  }

  /// Wakes at most `count` of the sleepers whose interest is wanted.
  template <class Wanted>
  void wake(std::int64_t count, const Wanted& wanted) {
    if (sleeping_ == 0) return;
    const std::lock_guard lock(mutex_);
    for (Sleeper** link = &sleepers_; *link != nullptr && count > 0;) {
      Sleeper& sleeper = **link;
      if (!wanted(sleeper.interest)) {
        link = &sleeper.next;
        continue;
      }
      *link = sleeper.next;
      --sleeping_;
      --count;
      sleeper.woken = true;
      sleeper.wakeup.notify_one();
    }
  }
  void wake_for_work(std::int64_t count) {
    wake(count, [](const Interest& interest) { return interest.takes_any_work; });
  }
  void wake_waiters(const void* awaited) {
    wake(INT64_MAX, [awaited](const Interest& interest) { return interest.awaited == awaited; });
  }

  /// Counts the jobs that wait for a GPU. While there are any, one idle thread stays awake to start them at once, and
  /// so does each that waits for a group.
  void expect_work(int change) {
    if (expected_.fetch_add(change) == 0 && !watched_) wake_for_work(1);
  }

 private:
  static constexpr std::chrono::microseconds spin_time{100};
  static constexpr std::chrono::milliseconds watch_time{20};

  struct Sleeper {
    Interest interest;
    Sleeper* next = nullptr;
    bool woken = false;
    std::condition_variable wakeup{};
  };

  template <class Ready>
  static bool spin(const Ready& ready, Clock::time_point until) {
    constexpr int checks_between_yields = 4;
    // About a microsecond. Looking more often would take the cache lines from a thread that is submitting.
    constexpr int pauses_between_checks = 48;
    do {
      for (int check = 0; check < checks_between_yields; ++check) {
        if (ready()) return true;
        for (int pause = 0; pause < pauses_between_checks; ++pause) relax();
      }
      std::this_thread::yield();
    } while (Clock::now() < until);
    return false;
  }

  template <class Ready>
  bool keep_watch(const Ready& ready, Clock::time_point deadline, bool awaits) {
    if (expected_ <= 0 || (watched_.exchange(true) && !awaits)) return false;
    const bool ended = spin([&] { return ready() || expected_ <= 0; }, std::min(Clock::now() + watch_time, deadline));
    watched_ = false;
    return ended;
  }

  alignas(cache_line) std::atomic<int> sleeping_{0};
  std::mutex mutex_;
  Sleeper* sleepers_ = nullptr;
  alignas(cache_line) std::atomic<int> expected_{0};
  std::atomic<bool> watched_{false};
};

}  // namespace sluice::runtime::detail
