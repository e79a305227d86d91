// Small tools for threads.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <thread>

namespace sluice::runtime::detail {

using Clock = std::chrono::steady_clock;

inline double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

constexpr std::size_t cache_line = 64;

/// Tells the core that this is a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Paces a loop that polls for something that sends no signal. It spins while an answer may be near, and then naps.
class Backoff {
 public:
  void reset() { rounds_ = 0; }
  Clock::duration waited() const { return rounds_ == 0 ? Clock::duration() : Clock::now() - since_; }

  void pause() {
    constexpr int rounds_between_yields = 16;
    constexpr std::chrono::milliseconds patience(20);
    constexpr std::chrono::microseconds nap(50);
    if (rounds_++ == 0) since_ = Clock::now();
    if (waited() > patience) return std::this_thread::sleep_for(nap);
    rounds_ % rounds_between_yields == 0 ? std::this_thread::yield() : relax();
  }

 private:
  long rounds_ = 0;
  Clock::time_point since_;
};

/// A mutex for short sections, where sleeping and waking would cost more than the wait.
class SpinningMutex {
 public:
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) contend();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void contend() {
    constexpr int longest_pause = 256;
    Backoff backoff;
    int pause = 32;  // long enough for the holder to do several rounds while the data is in its cache
    do {
      if (pause > longest_pause) {
        backoff.pause();  // the holder may have lost its core
        continue;
      }
      for (int i = 0; i < pause; ++i) relax();
      pause *= 2;
    } while (locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire));
  }

  std::atomic<bool> locked_{false};
};

template <class T>
void raise_to(std::atomic<T>& peak, T value) {
  T seen = peak.load(std::memory_order_relaxed);
  while (seen < value && !peak.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace sluice::runtime::detail
