// Small tools for threads.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>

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

/// A mutex for short sections: it spins for some microseconds before it sleeps, since sleeping costs more than that.
class SpinningMutex {
 public:
  void lock() {
    constexpr int longest_pause = 128;
    for (int pause = 1; pause <= longest_pause; pause *= 2) {
      if (mutex_.try_lock()) return;
      for (int i = 0; i < pause; ++i) relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

template <class T>
void raise_to(std::atomic<T>& peak, T value) {
  T seen = peak.load(std::memory_order_relaxed);
  while (seen < value && !peak.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace sluice::runtime::detail
