#include "core/fork_watch.hpp"

#include <pthread.h>

#include <mutex>
#include <utility>

#include "core/engine.hpp"

namespace sluice::runtime::detail {
namespace {

// Neither needs a destructor, so a runtime may die at any time.
constinit std::mutex watches_mutex;
constinit ForkWatch* newest_watch = nullptr;

}  // namespace

// As the library is loaded: a local static would have a lock of its own, which a fork could catch held.
const int ForkWatch::registered =
    pthread_atfork([] { watches_mutex.lock(); }, [] { watches_mutex.unlock(); }, tell_all);

std::unique_lock<std::mutex> hold_off_forks() { return std::unique_lock(watches_mutex); }

ForkWatch::ForkWatch(Engine& engine) : engine_(engine) {
  const std::lock_guard lock(watches_mutex);
  older_ = std::exchange(newest_watch, this);
}

ForkWatch::~ForkWatch() {
  const std::lock_guard lock(watches_mutex);
  ForkWatch** link = &newest_watch;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

void ForkWatch::tell_all() noexcept {
  for (ForkWatch* watch = newest_watch; watch != nullptr; watch = watch->older_) watch->engine_.forget_threads();
  watches_mutex.unlock();
}

}  // namespace sluice::runtime::detail
